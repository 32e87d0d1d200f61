//! What can go wrong with a request, and what to do about it.

use std::io;

use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::Endpoint;
use redis::ServerError;

pub(crate) enum Failure {
    Io(io::Error),
    Refused(ServerError),
    /// A value has so many bytes.
    TooLarge(u64),
    NotRedis,
    Setting(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    /// Whether the other end closed the connection.
    pub(crate) fn is_hang_up(&self) -> bool {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let kinds = [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof];
        matches!(self, Self::Io(error) if kinds.contains(&error.kind()))
    }

    pub(crate) fn explain(self, endpoint: &Endpoint) -> Error {
        const SCHEME: &str = "check its port, and whether it takes `redis://` or `rediss://`";
        let (kind, message) = match self {
            _ if self.is_hang_up() => (ErrorKind::Io, format!("the server hung up: {SCHEME}")),
            Self::Io(error) if error.kind() == io::ErrorKind::TimedOut => {
                (ErrorKind::Io, format!("no whole answer within {:.1?}", endpoint.timeout()))
            }
            Self::Io(error) if is_about_certificate(&error) => {
                (ErrorKind::Io, format!("{error}: check the host's name, or set `ca_file`"))
            }
            Self::Io(error) => (ErrorKind::Io, format!("cannot reach the server: {error}")),
            Self::Refused(error) => refusal(&error),
            Self::TooLarge(len) => {
                (ErrorKind::TooLarge, format!("{len} bytes are more than Redis's limit of 512 MiB"))
            }
            Self::NotRedis => (ErrorKind::Io, format!("the answer is not Redis's: {SCHEME}")),
            Self::Setting(why) => (ErrorKind::Invalid, why),
        };
        Error::new(kind, message)
    }
}

fn is_about_certificate(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|it| it.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidCertificate(_)))
}

fn refusal(error: &ServerError) -> (ErrorKind, String) {
    use ErrorKind::{Damaged, Denied, Invalid, Io, TooLarge};
    const LOG_IN: &str = "give the password in the URL, as in `redis://USER:PASSWORD@HOST`";

    let (code, details) = (error.code(), error.details().unwrap_or_default());
    // A server that does not know `AUTH` goes on to repeat its arguments.
    let details = details.split(", with args").next().unwrap_or_default().trim_end_matches('.');
    let (kind, remedy) = match code {
        "NOAUTH" => (Denied, LOG_IN),
        "WRONGPASS" => (Denied, "check the user and the password in the URL"),
        "NOPERM" => (Denied, "allow this user that command, on the cache's prefix"),
        "READONLY" => (Denied, "name the primary, or set JITKIT_CACHE_REMOTE_READ_ONLY=on"),
        "OOM" => (Io, "raise its `maxmemory`, or set its `maxmemory-policy` to `allkeys-lru`"),
        "MOVED" | "ASK" => (Invalid, "Redis Cluster is not supported: name one server or a proxy"),
        "WRONGTYPE" => (Damaged, "give the cache a `prefix` of its own"),
        _ if details.contains("unauthenticated") => (Denied, LOG_IN),
        _ if details.contains("invalid bulk length") => (TooLarge, "raise `proto-max-bulk-len`"),
        _ if details.contains("DB index") => (Invalid, "check the database number in the URL"),
        _ => return (Io, format!("the server says \"{code} {details}\"")),
    };
    (kind, format!("the server says \"{code} {details}\": {remedy}"))
}
