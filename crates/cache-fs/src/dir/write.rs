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
    restarting(folder, &path, attempt, |cause| is_full(cause) && make_room())
}

/// Replaces one of the cache's own small files, in one step.
pub(super) fn replace(folder: &Folder, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    restarting(folder, path, || rename(&mut temporary_with(folder, bytes)?, path), |_| false)
}

/// Makes an attempt to write `path`. Every write goes through here, since at any moment a sweep may
/// remove a temporary file that is not locked yet, an evictor an empty folder, and a user the cache.
/// It starts again after those, and after any other error that `mend` says it has mended.
pub(super) fn restarting<T>(
    folder: &Folder,
    path: &Path,
    mut attempt: impl FnMut() -> io::Result<T>,
    mend: impl Fn(&io::Error) -> bool,
) -> Result<T, Error> {
    let mut restarts = 0;
    loop {
        match attempt() {
            Err(cause) if restarts < RESTARTS && (is_absent(&cause) || mend(&cause)) => {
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
    // The lock tells a sweep that this writer lives. A sweep that comes before it removes the
    // file, and the write starts again.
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
    // First, since a rename would follow a link that stands in the place of the unit's folder.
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
        // There, a lock would shut out the first readers.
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
