//! From a path to one snapshot: finds the files, tells the formats apart, and sums.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use jitkit_stats::{DumpError, Snapshot};

use super::cpython::{self, Release};
use super::encoding;
use crate::outcome::Status;

/// Thousands of times a real dump.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// Bounds the files that are in memory at once.
const MAX_READERS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} holds no dumps; was JITKIT_STATS_DIR set to it, and has the program ended?")]
    NoDumps(PathBuf),
    #[error("{0} is larger than {limit} MiB, the limit for a dump", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("{0}:{1}: {2}")]
    Malformed(PathBuf, usize, Fault),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("the file is empty; was its writer stopped?")]
    Empty,
    #[error("neither a jitkit dump nor a CPython pystats dump")]
    Foreign,
    #[error("not UTF-8 or UTF-16; save the file as one of them")]
    Encoding,
    #[error(transparent)]
    Jitkit(DumpError),
    #[error(transparent)]
    CPython(cpython::Fault),
}

impl Error {
    pub(super) fn status(&self) -> Status {
        match self {
            Self::Unreadable(_, error) if error.kind() == io::ErrorKind::NotFound => {
                Status::WrongUse
            }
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
    let unreadable = |error| Error::Unreadable(path.into(), error);
    let entries = Mutex::new(fs::read_dir(path).map_err(unreadable)?);
    let next_entry = || entries.lock().unwrap_or_else(PoisonError::into_inner).next();
    let read_share = || {
        let (mut sum, mut buffer) = (None, Vec::new());
        while let Some(entry) = next_entry().transpose().map_err(unreadable)? {
            if may_be_dump(&entry) {
                add(&mut sum, Some(read_file(&entry.path(), python, &mut buffer)?));
            }
        }
        Ok(sum)
    };
    let readers = thread::available_parallelism().map_or(1, usize::from).min(MAX_READERS);
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, read_share).ok();
        let helpers: Vec<_> = (1..readers).filter_map(spawn).collect();
        let mut sum = read_share()?;
        for helper in helpers {
            add(&mut sum, helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
        }
        sum.ok_or_else(|| Error::NoDumps(path.into()))
    })
}

/// `None` is no dump at all, as opposed to one that counted nothing.
fn add(sum: &mut Option<Snapshot>, more: Option<Snapshot>) {
    if let Some(more) = more {
        *sum.get_or_insert_default() += &more;
    }
}

/// A dot file is a dump that is still being written, and opening a pipe could block for ever.
fn may_be_dump(entry: &fs::DirEntry) -> bool {
    let is_file = || {
        // A dangling link counts, so that it is reported rather than left out of the sum.
        entry.file_type().is_ok_and(|it| it.is_file())
            || fs::metadata(entry.path()).map_or(true, |it| it.is_file())
    };
    !entry.file_name().as_encoded_bytes().starts_with(b".") && is_file()
}

fn read_file(
    path: &Path,
    python: Option<Release>,
    buffer: &mut Vec<u8>,
) -> Result<Snapshot, Error> {
    let unreadable = |error| Error::Unreadable(path.into(), error);
    let file = File::open(path).map_err(unreadable)?;
    buffer.clear();
    // A pipe has no length to ask for, so the read is bounded too.
    if file.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES
        || file.take(MAX_FILE_BYTES + 1).read_to_end(buffer).map_err(unreadable)? as u64
            > MAX_FILE_BYTES
    {
        return Err(Error::TooLarge(path.into()));
    }
    parse(&encoding::normalize(buffer), python)
        .map_err(|(line, fault)| Error::Malformed(path.into(), line, fault))
}

/// Passes over a banner, to the first line that starts either format. An error has its line.
fn parse(text: &[u8], python: Option<Release>) -> Result<Snapshot, (usize, Fault)> {
    let mut rest = text.trim_ascii_start();
    let line_of = |rest: &[u8]| 1 + newlines(&text[..text.len() - rest.len()]);
    let first_line = line_of(rest);
    if rest.is_empty() {
        return Err((1, Fault::Empty));
    }
    loop {
        let parsed = if cpython::starts_dump(rest) {
            cpython::parse(rest, python).map_err(|(line, fault)| (line, Fault::CPython(fault)))
        } else if starts_json_dump(rest) {
            parse_json(rest)
        } else {
            let end = memchr::memchr(b'\n', rest).ok_or((first_line, Fault::Foreign))?;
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

fn parse_json(text: &[u8]) -> Result<Snapshot, (usize, Fault)> {
    if let Err(error) = str::from_utf8(text)
        // Otherwise the text stops inside a character, and is better reported as cut off.
        && error.error_len().is_some()
    {
        return Err((1 + newlines(&text[..error.valid_up_to()]), Fault::Encoding));
    }
    Snapshot::from_dump(&String::from_utf8_lossy(text)).map_err(|it| (it.line(), Fault::Jitkit(it)))
}

fn newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
