//! From a path to one snapshot: finds the files, tells the formats apart, and sums.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, panic, thread};

use jitkit_stats::{DumpError, Snapshot};

use super::cpython::{self, Release};
use crate::input::encoding::{self, Decoded, NotUnicode, newlines};
use crate::input::{self, Limit, ReadError};
use crate::outcome::Status;

/// Thousands of times a real dump.
const LIMIT: Limit = Limit { mebibytes: 256, of: "a dump" };
/// Bounds the files that are in memory at once.
const MAX_READERS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{0} holds no dumps; was JITKIT_STATS_DIR set to it, and has the program ended?")]
    NoDumps(PathBuf),
    #[error("{0} holds both samples and counts, which cannot be summed; keep them in two folders")]
    Mixed(PathBuf),
    #[error("{0}:{1}: {2}")]
    Malformed(PathBuf, usize, Fault),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("the file is empty; was its writer stopped?")]
    Empty,
    #[error("neither a jitkit dump nor a CPython pystats dump")]
    Foreign,
    #[error(transparent)]
    Encoding(NotUnicode),
    #[error(transparent)]
    Jitkit(DumpError),
    #[error(transparent)]
    CPython(cpython::Fault),
}

impl Error {
    pub(super) fn status(&self) -> Status {
        match self {
            Self::Read(error) => error.status(),
            Self::Malformed(_, _, Fault::CPython(cpython::Fault::NotFrom(_))) => Status::WrongUse,
            _ => Status::Problem,
        }
    }
}

/// A file's counts, or the sum of a folder's.
pub(super) fn read(path: &Path, python: Option<Release>) -> Result<Snapshot, Error> {
    match path.is_dir() {
        true => read_folder(path, python),
        false => read_file(path, python, &mut Vec::new()),
    }
}

/// Each reader holds one file and a running sum, and there is no list of names: so memory does not
/// grow with the folder. Of several damaged files, any one may be reported.
fn read_folder(path: &Path, python: Option<Release>) -> Result<Snapshot, Error> {
    let unreadable = |error| ReadError::Unreadable(path.into(), error);
    let entries = Mutex::new(fs::read_dir(path).map_err(unreadable)?);
    let next_entry = || entries.lock().unwrap_or_else(PoisonError::into_inner).next();
    let read_share = || {
        let (mut sum, mut buffer) = (None, Vec::new());
        while let Some(entry) = next_entry().transpose().map_err(unreadable)? {
            if input::is_finished_file(&entry) {
                add(&mut sum, Some(read_file(&entry.path(), python, &mut buffer)?), path)?;
            }
        }
        Ok::<_, Error>(sum)
    };
    let readers = thread::available_parallelism().map_or(1, usize::from).min(MAX_READERS);
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, read_share).ok();
        let helpers: Vec<_> = (1..readers).filter_map(spawn).collect();
        let mut sum = read_share()?;
        for helper in helpers {
            let share = helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
            add(&mut sum, share, path)?;
        }
        sum.ok_or_else(|| Error::NoDumps(path.into()))
    })
}

/// `None` is no dump at all, as opposed to one that counted nothing.
fn add(sum: &mut Option<Snapshot>, more: Option<Snapshot>, folder: &Path) -> Result<(), Error> {
    if let Some(more) = more {
        if sum.as_ref().is_some_and(|sum| sum.samples.is_some() != more.samples.is_some()) {
            return Err(Error::Mixed(folder.into()));
        }
        *sum.get_or_insert_default() += &more;
    }
    Ok(())
}

fn read_file(
    path: &Path,
    python: Option<Release>,
    buffer: &mut Vec<u8>,
) -> Result<Snapshot, Error> {
    input::read(path, LIMIT, buffer)?;
    parse(&encoding::decode(buffer), python)
        .map_err(|(line, fault)| Error::Malformed(path.into(), line, fault))
}

/// Passes over a banner, to the first line that starts either format. An error has its line.
fn parse(file: &Decoded<'_>, python: Option<Release>) -> Result<Snapshot, (usize, Fault)> {
    let text = &*file.text;
    let mut rest = text.trim_ascii_start();
    let line_of = |rest: &str| 1 + newlines(&text[..text.len() - rest.len()]);
    let first_line = line_of(rest);
    if rest.is_empty() {
        return Err((1, Fault::Empty));
    }
    loop {
        let parsed = if cpython::starts_dump(rest.as_bytes()) {
            cpython::parse(rest.as_bytes(), python)
                .map_err(|(line, fault)| (line, Fault::CPython(fault)))
        } else if starts_json_dump(rest.as_bytes()) {
            parse_json(file, rest)
        } else {
            let end = rest.find('\n').ok_or((first_line, Fault::Foreign))?;
            rest = rest[end..].trim_ascii_start();
            continue;
        };
        return parsed.map_err(|(line, fault)| (line_of(rest) - 1 + line, fault));
    }
}

/// A brace is not enough, since a banner may be a line of a JSON log.
fn starts_json_dump(text: &[u8]) -> bool {
    let Some(inside) = text.strip_prefix(b"{").map(<[u8]>::trim_ascii_start) else { return false };
    let keys: [&[u8]; 3] = [b"\"format\"", b"\"version\"", b"\"families\""];
    let line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
    let is_other_object = line.len() < text.trim_ascii_end().len()
        && line.trim_ascii_end().ends_with(b"}")
        && memchr::memmem::find(line, b"\"families\"").is_none();
    !is_other_object && keys.iter().any(|key| inside.starts_with(key) || key.starts_with(inside))
}

fn parse_json(file: &Decoded<'_>, text: &str) -> Result<Snapshot, (usize, Fault)> {
    file.check(text).map_err(|cause| (cause.line, Fault::Encoding(cause)))?;
    Snapshot::from_dump(text).map_err(|cause| (cause.line(), Fault::Jitkit(cause)))
}
