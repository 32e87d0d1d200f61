//! Parsing an HTTP remote's URL. No error here repeats a part of the URL that could be a secret.

use std::fs;
use std::path::PathBuf;

use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::{ESCAPE_ADVICE, parse_options};
use percent_encoding::percent_decode_str;
use reqwest::RequestBuilder;
use url::Url;

/// It is not `Debug`, since it holds the secrets.
pub(crate) struct Config {
    /// The folder of the units. It ends in a slash, and has no credentials and no options.
    pub(crate) base: Url,
    pub(crate) ca_file: Option<PathBuf>,
    login: Login,
}

enum Login {
    None,
    Password { user: String, password: String },
    Token(String),
    TokenFile(PathBuf),
}

impl Config {
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let url =
            Url::parse(url).map_err(|cause| format!("it is no URL ({cause}); {ESCAPE_ADVICE}"))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("it starts with neither `http://` nor `https://`".into());
        }
        if url.fragment().is_some() || url[url::Position::BeforePath..].contains('@') {
            return Err(format!("it has a `#`, or an `@` after its host; {ESCAPE_ADVICE}"));
        }
        let options =
            parse_options(url.query().unwrap_or_default(), &["token", "token_file", "ca_file"]);
        let mut options = options.map_err(|cause| cause.to_string())?;
        let [user, password] = [url.username(), url.password().unwrap_or_default()]
            .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let has_password = !(user.is_empty() && password.is_empty());
        let login = match (has_password, options.remove("token"), options.remove("token_file")) {
            (false, None, None) => Login::None,
            (true, None, None) => Login::Password { user, password },
            (false, Some(token), None) => Login::Token(token),
            (false, None, Some(path)) => Login::TokenFile(path.into()),
            _ => return Err("it may have only one of a password, `token` and `token_file`".into()),
        };
        let ca_file = options.remove("ca_file").map(PathBuf::from);
        if ca_file.is_some() && url.scheme() != "https" {
            return Err("`ca_file` is for TLS: start the URL with `https://`".into());
        }
        let (origin, prefix) =
            (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let base = Url::parse(&format!("{origin}{prefix}/jitkit-cache/"));
        Ok(Self { base: base.map_err(|cause| format!("it is no URL ({cause})"))?, ca_file, login })
    }

    /// A token's file is read each time, since its owner may replace it as it expires.
    pub(crate) fn log_in(&self, request: RequestBuilder) -> Result<RequestBuilder, Error> {
        Ok(match &self.login {
            Login::None => request,
            Login::Password { user, password } => request.basic_auth(user, Some(password)),
            Login::Token(token) => request.bearer_auth(token),
            Login::TokenFile(path) => {
                let token = fs::read(path)
                    .map_err(|cause| Error::io("read the `token_file`", path, &cause))?;
                match encoding_rs::UTF_8.decode(&token).0.trim() {
                    "" => {
                        let why = format_args!("the `token_file` {} is empty", path.display());
                        return Err(Error::new(ErrorKind::Invalid, why));
                    }
                    token => request.bearer_auth(token),
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_lie_as_in_a_folder_and_secrets_stay_out_of_their_urls() {
        for (url, base) in [
            ("http://host", "http://host/jitkit-cache/"),
            ("HTTPS://ann:secret@host:8443/a%20b/", "https://host:8443/a%20b/jitkit-cache/"),
            ("https://host/a?token=secret", "https://host/a/jitkit-cache/"),
        ] {
            assert_eq!(Config::parse(url).unwrap().base.as_str(), base);
        }
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_secret() {
        for (url, expected) in [
            ("http://", "no URL"),
            ("http://ann:12/secret@host", "%2F"),
            ("http://ann:secret@host?token=secret", "only one"),
            ("http://host?key=secret", "`key` is no option"),
            ("http://host?ca_file=ca.pem", "https://"),
        ] {
            let error = Config::parse(url).err().expect(url);
            assert!(error.contains(expected) && !error.contains("secret"), "{url}: {error}");
        }
    }
}
