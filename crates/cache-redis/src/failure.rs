//! What can go wrong with a request, and what to do about it.

use std::error::Error as _;
use std::io;
use std::sync::Arc;

use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::tls;
use redis::{RedisError, ServerError};

pub(crate) const CA_FILE: &str = "`ca_file`";

pub(crate) enum Failure {
    /// The other end closed the connection.
    HungUp,
    Refused(ServerError),
    NotRedis,
    Explained(Error),
}

impl Failure {
    /// The first word of the server's refusal, if it is one.
    pub(crate) fn code(&self) -> Option<&str> {
        if let Self::Refused(error) = self { Some(error.code()) } else { None }
    }

    /// The rest of the refusal.
    pub(crate) fn details(&self) -> Option<&str> {
        if let Self::Refused(error) = self { error.details() } else { None }
    }

    pub(crate) fn is_unknown_command(&self) -> bool {
        self.details().is_some_and(|details| details.contains("unknown command"))
    }

    /// The same failure, with the advice that fits a sentinel.
    pub(crate) fn of_sentinel(self) -> Self {
        Self::Explained(match self.code() {
            Some("NOAUTH" | "WRONGPASS") => {
                let why = "a sentinel refuses the login: check `sentinel_password` in the URL";
                Error::new(ErrorKind::Denied, why)
            }
            _ if self.is_unknown_command() => {
                Error::new(ErrorKind::Invalid, "the server is no sentinel: use `redis://` for it")
            }
            _ => {
                let error = Error::from(self);
                Error::new(error.kind(), format_args!("no sentinel names the primary: {error}"))
            }
        })
    }

    fn of_io(error: &io::Error) -> Self {
        let (kind, message) = match error.kind() {
            _ if is_hang_up(error) => return Self::HungUp,
            io::ErrorKind::FileTooLarge => {
                (ErrorKind::TooLarge, "the answer exceeds Redis's limit of 512 MiB".into())
            }
            _ => match tls::advice(error, CA_FILE) {
                Some(advice) => (ErrorKind::Io, format!("{error}: {advice}")),
                None => (ErrorKind::Io, format!("cannot reach the server: {error}")),
            },
        };
        Self::Explained(Error::new(kind, message))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::of_io(&error)
    }
}

impl From<RedisError> for Failure {
    /// A refusal comes as a reply, so an error that is not about I/O is one of parsing.
    fn from(error: RedisError) -> Self {
        type Shared = Arc<dyn std::error::Error + Send + Sync>;
        let cause = error.source().and_then(|cause| match cause.downcast_ref::<Shared>() {
            Some(shared) => shared.downcast_ref(),
            None => cause.downcast_ref(),
        });
        cause.map_or(Self::NotRedis, Self::of_io)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Explained(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        const SCHEME: &str = "check its port, and whether it takes `redis://` or `rediss://`";
        let (kind, message) = match failure {
            Failure::HungUp => (ErrorKind::Io, format!("the server hung up: {SCHEME}")),
            Failure::Refused(error) => refusal(&error),
            Failure::NotRedis => (ErrorKind::Io, format!("the answer is not Redis's: {SCHEME}")),
            Failure::Explained(error) => return error,
        };
        Self::new(kind, message)
    }
}

pub(crate) fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

fn refusal(error: &ServerError) -> (ErrorKind, String) {
    use ErrorKind::{Busy, Damaged, Denied, Invalid, Io, TooLarge};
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
        "MOVED" | "ASK" | "TRYAGAIN" => (Busy, "the cluster is moving its keys"),
        "LOADING" | "BUSY" | "CLUSTERDOWN" | "MASTERDOWN" => (Busy, "wait until it is ready"),
        "WRONGTYPE" => (Damaged, "give the cache a `prefix` of its own"),
        _ if details.contains("unauthenticated") => (Denied, LOG_IN),
        _ if details.contains("invalid bulk length") => (TooLarge, "raise `proto-max-bulk-len`"),
        _ if details.contains("without any password") => (Invalid, "leave the password out"),
        _ if details.contains("in cluster mode") => (Invalid, "a cluster has only database 0"),
        _ if details.contains("DB index") => (Invalid, "check the database number in the URL"),
        _ => return (Io, format!("the server says \"{code} {details}\"")),
    };
    (kind, format!("the server says \"{code} {details}\": {remedy}"))
}
