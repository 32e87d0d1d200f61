//! What backends and locators return when they fail.

use std::path::Path;
use std::{fmt, io};

/// Any error that a compiler's [`CacheImpl`](crate::CacheImpl) cares to return.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A failure of the cache itself. The driver reports it and carries on without the cache.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The storage failed.
    Io,
    /// The storage is read-only, or this user may not use it.
    Denied,
    /// What is stored at an address cannot be a record. The driver replaces it.
    Damaged,
    /// Someone else could have written to the storage.
    Untrusted,
    /// A record exceeds a limit.
    TooLarge,
    /// A URL, a key or another setting is wrong.
    Invalid,
    /// A remote was not asked, since it failed a while ago.
    Paused,
    /// A remote is overloaded or starting, and may well answer in a moment.
    Busy,
    /// The backend has no such operation.
    Unsupported,
}

impl Error {
    /// An error whose `message` says what failed, on which path or key, and what to do about it.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// An I/O error, worded as "cannot `verb` `path`: `cause`".
    pub fn io(verb: &str, path: &Path, cause: &io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                ErrorKind::Denied
            }
            _ => ErrorKind::Io,
        };
        Self::new(kind, format_args!("cannot {verb} {}: {cause}", path.display()))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}
