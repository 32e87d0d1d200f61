//! Writes one of the user's files, whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::outcome::Status;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0} is one of the inputs; name another file to write")]
    IsInput(PathBuf),
    #[error("cannot write {0}: {1}")]
    Unwritable(PathBuf, io::Error),
}

impl Error {
    pub(crate) fn status(&self) -> Status {
        match self {
            Self::IsInput(_) => Status::WrongUse,
            Self::Unwritable(_, error) => error.into(),
        }
    }
}

/// Writes a finished report to `path`, unless that is one of the `inputs` that it was made from.
pub(crate) fn write(path: &Path, text: &str, inputs: &[PathBuf]) -> Result<(), Error> {
    // Through symbolic links. A hard link needs no check: the rename leaves its other names alone.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    if inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)) {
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

/// The next content of a file. Unless it is committed, dropping it leaves no trace.
pub(crate) struct Replacement {
    draft: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    /// Follows a symbolic link, and keeps the permissions of a file that exists.
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let permissions = fs::metadata(&target).ok().map(|old| old.permissions());
        if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
        // Opened here, since a file of tempfile's own making is readable by its owner alone. Its
        // name starts with a dot, so whoever reads the folder meanwhile passes over it.
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(permissions) = permissions {
            draft.as_file().set_permissions(permissions)?;
        }
        Ok(Self { draft, target })
    }

    pub(crate) fn file(&mut self) -> &mut File {
        self.draft.as_file_mut()
    }

    pub(crate) fn commit(mut self) -> io::Result<()> {
        self.draft.as_file().sync_all()?;
        // Not `persist`, which on Windows stops at paths of 260 characters.
        fs::rename(&self.draft, &self.target)?;
        self.draft.disable_cleanup(true);
        Ok(())
    }
}
