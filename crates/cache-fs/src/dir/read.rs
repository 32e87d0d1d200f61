//! Reading a record. No lock is needed, since files are replaced whole and never changed.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, SystemTime};

use jitkit_cache_core::{Access, Address, Blob, Error, ErrorKind};

use super::age::age;
use super::folder::{Folder, is_absent};
use super::{map, retry};

/// A record's mtime is its last use, to this precision. Writing it on each hit would slow hits.
const TOUCH_INTERVAL: Duration = Duration::from_secs(3600);

/// Below this size, copying is cheaper than mapping.
const MIN_MAPPED_LEN: u64 = 128 << 10;

/// Above this size the end of a file is looked at first, so that a huge stray one is never read.
const PEEK_ABOVE: u64 = 64 << 20;

pub(super) fn read(
    folder: &Folder,
    address: Address<'_>,
    access: Access,
    touch: bool,
) -> Result<Option<Blob>, Error> {
    let path = folder.record(address);
    classify(&path, read_file(folder, &path, access, touch))
}

/// Opens a record with the checks that a read makes of its file.
pub(super) fn open(folder: &Folder, address: Address<'_>) -> Result<Option<File>, Error> {
    let path = folder.record(address);
    classify(&path, open_trusted(folder, &path).map(|(file, _)| file))
}

/// The last `len` bytes of a record, and its whole length.
pub(super) fn tail(
    folder: &Folder,
    address: Address<'_>,
    len: usize,
) -> Result<Option<(Vec<u8>, u64)>, Error> {
    let path = folder.record(address);
    let read =
        |(file, found): (File, Metadata)| Ok((copy_tail(&file, found.len(), len)?, found.len()));
    classify(&path, open_trusted(folder, &path).and_then(read))
}

fn classify<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(cause) if is_absent(&cause) => Ok(None),
        Err(cause) => Err(match cause.kind() {
            io::ErrorKind::InvalidData => Error::new(ErrorKind::Damaged, cause),
            io::ErrorKind::UnexpectedEof => Error::new(ErrorKind::Damaged, "it is cut off"),
            _ => Error::io("read", path, &cause),
        }),
    }
}

fn open_trusted(folder: &Folder, path: &Path) -> io::Result<(File, Metadata)> {
    let file = retry::with_retries(|| folder.policy.open_for_reading(path))?;
    let found = file.metadata()?;
    let verdict = if found.is_file() { folder.policy.check(&found) } else { Err("it is no file") };
    verdict.map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))?;
    Ok((file, found))
}

fn read_file(folder: &Folder, path: &Path, access: Access, touch: bool) -> io::Result<Blob> {
    let (file, found) = open_trusted(folder, path)?;
    if touch && needs_touch(&found) {
        // If this fails, the entry is evicted sooner than it deserves.
        let _ = mark_used(&file, path);
    }

    if found.len() > PEEK_ABOVE {
        peek(&file, found.len())?;
    }
    let mappable = access == Access::Map && found.len() >= MIN_MAPPED_LEN;
    // Not every file system can map.
    let blob = match mappable.then(|| map::map(&file)) {
        Some(Ok(blob)) => blob,
        Some(Err(_)) | None => copy(&file, found.len())?.into(),
    };
    // Only a caller that maps gets the open file, since Windows may refuse to replace a file that
    // is open.
    Ok(if access == Access::Map && has_descriptors_to_spare(&file) {
        blob.with_file(file)
    } else {
        blob
    })
}

/// A runtime keeps a mapped file open for as long as its code lives. A program with thousands of
/// modules must not run out of descriptors because its cache is warm.
#[cfg(unix)]
fn has_descriptors_to_spare(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    // Descriptors are handed out lowest first, so the number says how many are in use.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.is_none_or(|limit| u64::from(file.as_raw_fd().unsigned_abs()) < limit / 4)
}

#[cfg(not(unix))]
fn has_descriptors_to_spare(_: &File) -> bool {
    true
}

fn peek(mut file: &File, len: u64) -> io::Result<()> {
    let tail = copy_tail(file, len, 128)?;
    Blob::check_tail(&tail, len).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))?;
    file.rewind()
}

fn copy_tail(mut file: &File, file_len: u64, len: usize) -> io::Result<Vec<u8>> {
    let start = file.seek(SeekFrom::Start(file_len.saturating_sub(len as u64)))?;
    copy(file, file_len - start)
}

fn copy(file: &File, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len.try_into().map_err(|_| io::ErrorKind::OutOfMemory)?)?;
    // One system call, into memory that was not zeroed first. The standard library cannot do both.
    #[cfg(unix)]
    if len > 0 {
        let _ = rustix::io::read(file, rustix::buffer::spare_capacity(&mut bytes));
    }
    // Read the rest after a short read. If that call failed, this one reports the error.
    file.take(len.saturating_sub(bytes.len() as u64)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn needs_touch(found: &Metadata) -> bool {
    found.modified().is_ok_and(|used| age(used, SystemTime::now()) > TOUCH_INTERVAL)
}

#[cfg(unix)]
fn mark_used(file: &File, _: &Path) -> io::Result<()> {
    use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};
    // Any member of a group may set "now"; only the owner may set a time.
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Ok(futimens(file, &Timestamps { last_access: now, last_modification: now })?)
}

#[cfg(not(unix))]
fn mark_used(_: &File, path: &Path) -> io::Result<()> {
    // A handle that was opened for reading may not set times.
    File::options().append(true).open(path)?.set_modified(SystemTime::now())
}
