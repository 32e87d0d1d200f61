//! Writes `--output`: whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::outcome::Status;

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
        Ok(old) if old.permissions().readonly() => Err(ErrorKind::PermissionDenied.into()),
        old => replace(&target, text, old.ok().map(|it| it.permissions())),
    }
    .map_err(|error| Error::Unwritable(path.into(), error))
}

fn replace(target: &Path, text: &str, permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
    // Opened here, since a file of tempfile's own making is readable by its owner alone. Its name
    // starts with a dot, so whoever reads the folder meanwhile passes over it.
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let file = draft.as_file_mut();
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    draft.persist(target)?;
    Ok(())
}
