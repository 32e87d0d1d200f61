//! What every tool needs to read the user's files: a folder's members, and a bounded read.

pub(crate) mod encoding;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::outcome::Status;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{path} is larger than {} MiB, the limit for {}", limit.mebibytes, limit.of)]
    TooLarge { path: PathBuf, limit: Limit },
}

impl ReadError {
    pub(crate) fn status(&self) -> Status {
        match self {
            Self::Unreadable(_, error) => error.into(),
            Self::TooLarge { .. } => Status::Problem,
        }
    }
}

/// The largest file of a kind that is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub(crate) mebibytes: u64,
    /// The kind, as in "the limit for a dump".
    pub(crate) of: &'static str,
}

/// Replaces what `buffer` holds with the file's bytes.
pub(crate) fn read(path: &Path, limit: Limit, buffer: &mut Vec<u8>) -> Result<(), ReadError> {
    let unreadable = |error| ReadError::Unreadable(path.into(), error);
    let file = File::open(path).map_err(unreadable)?;
    let most = limit.mebibytes << 20;
    buffer.clear();
    // A pipe has no length to ask for, so the read is bounded too.
    if file.metadata().map_err(unreadable)?.len() > most
        || file.take(most + 1).read_to_end(buffer).map_err(unreadable)? as u64 > most
    {
        return Err(ReadError::TooLarge { path: path.into(), limit });
    }
    Ok(())
}

/// A dot file is one that is still being written, and opening a pipe could block for ever.
pub(crate) fn is_finished_file(entry: &fs::DirEntry) -> bool {
    let is_file = || {
        // A dangling link counts, so that it is reported rather than left out of the sum.
        entry.file_type().is_ok_and(|it| it.is_file())
            || fs::metadata(entry.path()).map_or(true, |it| it.is_file())
    };
    !entry.file_name().as_encoded_bytes().starts_with(b".") && is_file()
}
