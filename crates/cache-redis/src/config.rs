//! What a URL says. No error here repeats a part of it that could be a password.

use std::path::PathBuf;
use std::time::Duration;

use jitkit_cache_remote::{parse_duration, parse_options};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

const DEFAULT_PORT: u16 = 6379;
const DEFAULT_PREFIX: &str = "jitkit:";
const LONGEST_TTL: Duration = Duration::from_secs(100 * 365 * 86_400);
const ESCAPE: &str = "in a password, write `/`, `?`, `#` and `@` as %2F, %3F, %23 and %40";

/// It is not `Debug`, since it holds the password.
pub(crate) struct Config {
    /// A name or an address, without brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
    /// The arguments of `AUTH`: none, a password, or a user and a password.
    pub(crate) credentials: Vec<Vec<u8>>,
    pub(crate) database: u32,
    pub(crate) is_tls: bool,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) prefix: String,
    pub(crate) ttl: Option<Duration>,
}

impl Config {
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let url = Url::parse(url).map_err(|cause| format!("it is no URL ({cause}); {ESCAPE}"))?;
        if url.fragment().is_some() || url[url::Position::BeforePath..].contains('@') {
            return Err(format!("it has a `#`, or an `@` after its host; {ESCAPE}"));
        }
        let options = parse_options(url.query().unwrap_or_default(), &["prefix", "ttl", "ca_file"]);
        let mut options = options.map_err(|cause| cause.to_string())?;
        let config = Self {
            host: match url.host().ok_or("it names no host, as in `redis://localhost`")? {
                Host::Ipv6(address) => address.to_string(),
                host => host.to_string(),
            },
            port: url.port().unwrap_or(DEFAULT_PORT),
            // A lone word before the `@` is a password, as it is to redis-cli.
            credentials: [url.username(), url.password().unwrap_or_default()]
                .into_iter()
                .filter(|part| !part.is_empty())
                .map(|part| percent_decode_str(part).collect())
                .collect(),
            database: match url.path().trim_matches('/') {
                "" => 0,
                path => path.parse().map_err(|_| "its path is no database number, as in `/2`")?,
            },
            is_tls: match url.scheme() {
                "redis" => false,
                "rediss" => true,
                _ => return Err("it starts with neither `redis://` nor `rediss://`".into()),
            },
            ca_file: options.remove("ca_file").map(PathBuf::from),
            prefix: options.remove("prefix").unwrap_or_else(|| DEFAULT_PREFIX.into()),
            ttl: options.get("ttl").map(|ttl| parse_ttl(ttl)).transpose()?,
        };
        if config.ca_file.is_some() && !config.is_tls {
            return Err("`ca_file` is for TLS: start the URL with `rediss://`".into());
        }
        Ok(config)
    }
}

fn parse_ttl(text: &str) -> Result<Duration, &'static str> {
    let ttl =
        parse_duration(text).filter(|ttl| (Duration::from_secs(1)..=LONGEST_TTL).contains(ttl));
    ttl.ok_or("`ttl` takes a time from `1s` to `99y`, such as `30d`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_url_is_read() {
        let url = "rediss://ann:p%40ss@[::1]:7000/3?ttl=2h&prefix=a%26b:&ca_file=/ca+1.pem";
        let config = Config::parse(url).unwrap();
        assert_eq!((&*config.host, config.port, config.database), ("::1", 7000, 3));
        assert_eq!(config.credentials, [&b"ann"[..], b"p@ss"]);
        assert_eq!((&*config.prefix, config.ttl), ("a&b:", Some(Duration::from_secs(7200))));
        assert_eq!(config.ca_file, Some("/ca+1.pem".into()));
    }

    #[test]
    fn a_password_needs_no_colon() {
        for url in ["redis://secret@host", "redis://:secret@host"] {
            assert_eq!(Config::parse(url).unwrap().credentials, [b"secret"]);
        }
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, expected) in [
            ("redis://", "no host"),
            ("redis://:secret@host:port", "no URL"),
            ("redis://ann:12?secret=1@host", "%3F"),
            ("redis://ann:12/secret@host", "%2F"),
            ("redis://:secret@host/cache", "database number"),
            ("redis://host?password=secret", "`password` is no option"),
            ("redis://host?ttl", "needs a value"),
            ("redis://host?ttl=0s", "`30d`"),
            ("redis://host?ca_file=ca.pem", "rediss://"),
        ] {
            let error = Config::parse(url).err().expect(url);
            assert!(error.contains(expected) && !error.contains("secret"), "{url}: {error}");
        }
    }
}
