//! Publishing and removing records.
//!
//! A record is written under a temporary name and renamed into place. It is not synced: after a
//! power cut its checksum fails, and it is compiled again.

use std::io::{self, Write};
use std::path::Path;
use std::{fs, process};

use fs2::FileExt;
use jitkit_cache_core::{Address, Error, ErrorKind};
use tempfile::NamedTempFile;

use super::file_size::check_file_size_limit;
use super::folder::{Folder, is_absent, is_real_dir, set_aside};
use super::lock::is_contended;
use super::retry::with_retries;

pub(super) const TEMPORARY_PREFIX: &str = "writing-";

/// How often a write starts again because a folder, or its temporary file, was removed under it, or
/// the disk was full.
const RESTARTS: usize = 3;

/// Proves that files can be made. Modes do not tell: there are access lists, and read-only mounts.
pub(super) fn probe(folder: &Folder) -> Result<(), Error> {
    temporary(folder).map(drop).map_err(|cause| Error::io("write to", folder.path(), &cause))
}

/// Writes a record, and returns the number of folders that it made for it. On a full disk it starts
/// again if `make_room` says that it has made some.
pub(super) fn write(
    folder: &Folder,
    address: Address<'_>,
    record: &[u8],
    make_room: impl Fn() -> bool,
) -> Result<u64, Error> {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    let is_full = |cause: &io::Error| matches!(cause.kind(), StorageFull | QuotaExceeded);
    let path = folder.record(address);
    let attempt = || {
        let mut temporary = temporary_with(folder, record)?;
        place(folder, &mut temporary, address, &path)
    };
    with_restarts(folder, &path, attempt, |cause| is_full(cause) && make_room())
}

/// Replaces one of the cache's own small files, in one step.
pub(super) fn replace(folder: &Folder, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    with_restarts(folder, path, || rename(&mut temporary_with(folder, bytes)?, path), |_| false)
}

/// Runs `attempt`, which writes `path`, and restarts it if a file or folder has vanished. Every
/// write needs this: at any moment a sweep may remove a temporary file that is not locked yet, an
/// evictor an empty folder, and a user the whole cache. It also restarts after any error for which
/// `recover` returns `true`.
pub(super) fn with_restarts<T>(
    folder: &Folder,
    path: &Path,
    mut attempt: impl FnMut() -> io::Result<T>,
    recover: impl Fn(&io::Error) -> bool,
) -> Result<T, Error> {
    let mut restarts = 0;
    loop {
        match attempt() {
            Err(cause) if restarts < RESTARTS && (is_absent(&cause) || recover(&cause)) => {
                restarts += 1
            }
            result => return result.map_err(|cause| Error::io("write", path, &cause)),
        }
        folder.create()?;
    }
}

fn temporary_with(folder: &Folder, bytes: &[u8]) -> io::Result<NamedTempFile> {
    check_file_size_limit(bytes.len() as u64)?;
    let mut temporary = locked_temporary(folder)?;
    temporary.as_file_mut().write_all(bytes)?;
    Ok(temporary)
}

pub(super) fn locked_temporary(folder: &Folder) -> io::Result<NamedTempFile> {
    let temporary = temporary(folder)?;
    // The lock shows a sweep that the file's writer is alive. If a sweep gets the lock first, it
    // removes the file, and the write starts again.
    match FileExt::try_lock_exclusive(temporary.as_file()) {
        Err(cause) if is_contended(&cause) => Err(io::ErrorKind::NotFound.into()),
        _ => Ok(temporary),
    }
}

/// Renames a finished file to `path`, and returns the number of folders that it made for it.
pub(super) fn place(
    folder: &Folder,
    temporary: &mut NamedTempFile,
    address: Address<'_>,
    path: &Path,
) -> io::Result<u64> {
    // Check the unit's folder before the rename, which would follow a link in its place.
    let unit = folder.unit(address.unit);
    let new_folders = u64::from(!is_real_dir(&unit) && folder.claim_dir(&unit)?);
    if rename(temporary, path).is_err() {
        if is_real_dir(path) {
            set_aside(path)?;
        }
        rename(temporary, path)?;
    }
    Ok(new_folders)
}

fn rename(temporary: &mut NamedTempFile, path: &Path) -> io::Result<()> {
    if cfg!(windows) {
        // Windows locks are mandatory, so this one would block the record's first readers.
        let _ = FileExt::unlock(temporary.as_file());
    }
    with_retries(|| fs::rename(temporary.path(), path))?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// A new file that is removed when it is dropped.
fn temporary(folder: &Folder) -> io::Result<NamedTempFile> {
    // A forked child has its parent's random numbers, but not its id.
    let prefix = format!("{TEMPORARY_PREFIX}{}-", process::id());
    let create = |path: &Path| folder.policy.open_for_writing(path, true);
    tempfile::Builder::new().prefix(&prefix).make_in(folder.temporaries(), create)
}

pub(super) fn remove(path: &Path) -> Result<(), Error> {
    match with_retries(|| fs::remove_file(path)) {
        Err(cause) if is_absent(&cause) => Ok(()),
        Err(_) if is_real_dir(path) => set_aside(path),
        result => result,
    }
    .map_err(|cause| Error::io("remove", path, &cause))
}

/// Refuses a record that could stay only until the next eviction.
pub(super) fn check_fits(folder: &Folder, len: u64, limit: u64) -> Result<(), Error> {
    if len <= limit {
        return Ok(());
    }
    let folder = folder.path().display();
    let why = format!("{len} bytes exceed the size limit of {folder}, {limit} bytes");
    Err(Error::new(ErrorKind::TooLarge, why))
}
