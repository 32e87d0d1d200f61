//! From paths to one profile: finds the files, and merges them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jitkit_memprof::Profile;

use crate::input::encoding::{self, NotUnicode};
use crate::input::{self, Limit, ReadError};
use crate::outcome::Status;

/// Over a million measured lines.
const LIMIT: Limit = Limit { mebibytes: 256, of: "a profile" };

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{0} holds no profiles (*.json); has the program ended, and did it write them there?")]
    NoProfiles(PathBuf),
    #[error("{0}: the file is empty; was its writer stopped?")]
    Empty(PathBuf),
    #[error("{0}:{line}: {1}", line = .1.line)]
    Encoding(PathBuf, NotUnicode),
    #[error("{0}: {1}")]
    Malformed(PathBuf, jitkit_memprof::ReadError),
}

impl Error {
    pub(super) fn status(&self) -> Status {
        match self {
            Self::Read(error) => error.status(),
            _ => Status::Problem,
        }
    }
}

/// The merged profile, and the files that went into it.
pub(super) fn read(paths: &[PathBuf]) -> Result<(Profile, Vec<PathBuf>), Error> {
    let mut files = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => files.extend(profiles_in(path)?),
            false => files.push(path.clone()),
        }
    }
    let (mut merged, mut buffer) = (Profile::default(), Vec::new());
    for file in &files {
        merged.merge(read_file(file, &mut buffer)?);
    }
    Ok((merged, files))
}

/// Sorted, since the order of merging decides that of two versions of one function.
fn profiles_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| ReadError::Unreadable(folder.into(), error))?;
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let files = entries.into_iter().filter(input::is_finished_file).map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(is_json).collect();
    files.sort();
    if files.is_empty() { Err(Error::NoProfiles(folder.into())) } else { Ok(files) }
}

fn read_file(path: &Path, buffer: &mut Vec<u8>) -> Result<Profile, Error> {
    input::read(path, LIMIT, buffer)?;
    let decoded = encoding::decode(buffer);
    if decoded.text.trim_ascii().is_empty() {
        return Err(Error::Empty(path.into()));
    }
    decoded.check(&decoded.text).map_err(|cause| Error::Encoding(path.into(), cause))?;
    Profile::from_json(&decoded.text).map_err(|cause| Error::Malformed(path.into(), cause))
}
