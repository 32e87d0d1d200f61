//! Writes `--output`: whole or not at all, and never over an input.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::outcome::Status;
use crate::output::Replacement;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("{0} is one of the inputs; give --output another file")]
    IsInput(PathBuf),
    #[error("cannot write {0}: {1}")]
    Unwritable(PathBuf, io::Error),
}

impl Error {
    pub(super) fn status(&self) -> Status {
        match self {
            Self::IsInput(_) => Status::WrongUse,
            Self::Unwritable(_, error) => error.into(),
        }
    }
}

pub(super) fn write(path: &Path, text: &str, inputs: &[PathBuf]) -> Result<(), Error> {
    // Through symbolic links. A hard link needs no check: the rename leaves its other names alone.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    if inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|it| it == target)) {
        return Err(Error::IsInput(path.into()));
    }
    match fs::metadata(&target) {
        // A device or a pipe is to be written to, not replaced.
        Ok(old) if !old.is_file() => fs::write(&target, text),
        _ => Replacement::of(&target).and_then(|mut new| {
            new.file().write_all(text.as_bytes())?;
            new.commit()
        }),
    }
    .map_err(|error| Error::Unwritable(path.into(), error))
}
