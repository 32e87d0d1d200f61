//! A remote's URL, and how it is shown without its secrets.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jitkit_cache_core::{Error, ErrorKind, Fingerprint};

/// A transfer that is slower than this, in bytes a second, has failed.
const MIN_RATE: f64 = (256 << 10) as f64;
const HIDDEN: &str = "***";
/// The options that say how a remote is used, and not where it is.
const USAGE_OPTIONS: [&str; 6] =
    ["ca_file", "max_record", "max_size", "sentinel_user", "token_file", "ttl"];

/// A remote's URL, and the terms on which it is used. It displays without its secrets.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Endpoint {
    url: String,
    timeout: Duration,
    read_only: bool,
}

impl Endpoint {
    /// The timeout, unless another is chosen.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

    /// A writable remote at `url`.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), timeout: Self::DEFAULT_TIMEOUT, read_only: false }
    }

    /// Sets how long the remote may stay silent, from a millisecond to a day.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        let timeout = timeout.clamp(Duration::from_millis(1), Duration::from_secs(86_400));
        Self { timeout, ..self }
    }

    /// With `true`, nothing on the remote is written or changed.
    pub fn with_read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// The whole URL, which may hold a password. Never put it in a message.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// What comes before `://`, in lower case; empty if this is no URL.
    pub fn scheme(&self) -> String {
        self.split().0.to_ascii_lowercase()
    }

    /// How long a backend may wait to connect, or for an answer to begin.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// How long a backend may take in all over a request that carries `bytes`.
    pub fn timeout_for(&self, bytes: u64) -> Duration {
        self.timeout + transfer_time(bytes)
    }

    /// Whether nothing on the remote may be written or changed, not even an expiry.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// For a backend to call before it changes anything.
    ///
    /// # Errors
    ///
    /// If the endpoint is read-only.
    pub fn check_writable(&self) -> Result<(), Error> {
        if self.read_only {
            return Err(Error::new(ErrorKind::Denied, "the remote is set to be read-only"));
        }
        Ok(())
    }

    fn split(&self) -> (&str, &str) {
        let is_scheme =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        self.url
            .split_once("://")
            .filter(|(scheme, _)| is_scheme(scheme))
            .unwrap_or(("", &self.url))
    }

    /// A short name for the place that the URL leads to. It stays the same when only the credentials
    /// change, or the terms on which that place is used.
    pub fn id(&self) -> String {
        let (place, query) = self.split_rest();
        let names_place = |option: &&str| {
            let name = option.split('=').next().unwrap_or_default();
            !name.is_empty() && !USAGE_OPTIONS.contains(&name) && secret_in(option).is_none()
        };
        let options = BTreeSet::from_iter(query.split('&').filter(names_place));
        let (place, options) = (place.trim_end_matches('/'), Vec::from_iter(options).join("&"));
        format!("{:.8}", Fingerprint::of(format!("{}://{place}?{options}", self.scheme())))
    }

    /// The credentials, if there are any, and what follows them. An `@` in the path of a `file://`
    /// URL is only part of a folder's name.
    fn split_credentials(&self) -> (Option<&str>, &str) {
        let rest = self.split().1;
        match rest.rsplit_once('@') {
            Some((credentials, place)) if !(self.scheme() == "file" && rest.starts_with('/')) => {
                (Some(credentials), place)
            }
            _ => (None, rest),
        }
    }

    /// What follows the credentials, up to the `?` and after it.
    fn split_rest(&self) -> (&str, &str) {
        let rest = self.split_credentials().1;
        rest.split_once('?').unwrap_or((rest, ""))
    }

    /// `error` without the URL's secrets, which a server may have echoed.
    ///
    /// A text that holds one is withheld whole. If it were only masked, a password that is also an
    /// ordinary word could be guessed from its context.
    pub(crate) fn scrub(&self, error: &Error) -> Error {
        let credentials = self.split_credentials().0.unwrap_or_default();
        let password = credentials.split_once(':').map_or(credentials, |(_, password)| password);
        let in_options = self.split_rest().1.split('&').filter_map(secret_in);
        let message = error.to_string().replace(&self.url, &self.to_string());
        let is_shown = |secret: &str| {
            let decoded = percent_encoding::percent_decode_str(secret).decode_utf8_lossy();
            !secret.is_empty() && (message.contains(secret) || message.contains(&*decoded))
        };
        if !in_options.chain([password]).any(is_shown) {
            return Error::new(error.kind(), message);
        }
        let gist = match error.kind() {
            ErrorKind::Denied => "it refuses this user: check the credentials, and their rights",
            _ => "the request failed",
        };
        Error::new(error.kind(), format_args!("{gist} (more could show a secret of the URL's)"))
    }
}

/// The value of `NAME=VALUE`, if the name is that of a secret.
fn secret_in(option: &str) -> Option<&str> {
    let (name, value) = option.split_once('=')?;
    ["password", "token", "secret"].iter().any(|end| name.ends_with(end)).then_some(value)
}

/// How long `bytes` take at the lowest rate allowed.
pub(crate) fn transfer_time(bytes: u64) -> Duration {
    Duration::from_secs_f64(bytes as f64 / MIN_RATE)
}

/// Hides the password even in a malformed URL, such as one with an unescaped `/`, `?` or `@`.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, _) = self.split();
        if scheme.is_empty() {
            return f.write_str(HIDDEN);
        }
        let (credentials, place) = self.split_credentials();
        let place = place.split(['?', '#']).next().unwrap_or_default();
        let has_port_or_none = |host: &str| {
            let port = host.rsplit(']').next().and_then(|rest| rest.split_once(':'));
            port.unwrap_or_default().1.bytes().all(|byte| byte.is_ascii_digit())
        };
        let mut hosts = place.split('/').next().unwrap_or_default().split(',');
        let is_doubtful = credentials.is_some_and(|credentials| credentials.contains('?'))
            || !hosts.all(has_port_or_none);
        match credentials {
            _ if is_doubtful => write!(f, "{scheme}://{HIDDEN}"),
            Some(_) => write!(f, "{scheme}://{HIDDEN}@{place}"),
            None => write!(f, "{scheme}://{place}"),
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Endpoint({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_shown_without_its_secrets_however_it_is_written() {
        for (url, shown) in [
            ("redis://host:6379/2?ttl=1d", "redis://host:6379/2"),
            ("redis://[::1]:6379", "redis://[::1]:6379"),
            ("redis+sentinel://:secret@a:1,b:2/main", "redis+sentinel://***@a:1,b:2/main"),
            ("https://host/a?token=secret", "https://host/a"),
            ("file:///mnt/a@b", "file:///mnt/a@b"),
            ("redis://:secret@host", "redis://***@host"),
            ("redis:///:secret@host", "redis://***@host"),
            ("redis://secret@host", "redis://***@host"),
            ("redis://u:se/c#r@et@host/0", "redis://***@host/0"),
            ("redis://host?password=se@cret", "redis://***"),
            ("redis://user:secret", "redis://***"),
            ("user:secret@host", "***"),
        ] {
            assert_eq!(format!("{:?}", Endpoint::new(url)), format!("Endpoint({shown})"));
        }
    }

    #[test]
    fn folders_that_differ_before_an_at_sign_are_different_places() {
        assert_ne!(Endpoint::new("file:///a@corp").id(), Endpoint::new("file:///b@corp").id());
    }

    #[test]
    fn an_error_is_withheld_for_a_password_and_not_for_a_folder_with_an_at_sign() {
        let error = Error::new(ErrorKind::Io, "there is no folder /mnt/team@corp");
        assert_eq!(Endpoint::new("file:///mnt/team@corp/cache").scrub(&error), error);
        let withheld = Endpoint::new("redis://:team@corp").scrub(&error).to_string();
        assert!(!withheld.contains("team"), "{withheld}");
    }
}
