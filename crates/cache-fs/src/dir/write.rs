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
pub(super) const RESTARTS: usize = 3;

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
    let mut restarts = 0;
    loop {
        match write_once(folder, address, &path, record) {
            Err(cause)
                if restarts < RESTARTS && (is_absent(&cause) || is_full(&cause) && make_room()) =>
            {
                restarts += 1
            }
            result => return result.map_err(|cause| Error::io("write", &path, &cause)),
        }
        folder.create()?;
    }
}

fn write_once(
    folder: &Folder,
    address: Address<'_>,
    path: &Path,
    record: &[u8],
) -> io::Result<u64> {
    check_file_size_limit(record.len() as u64)?;
    let mut temporary = locked_temporary(folder)?;
    temporary.as_file_mut().write_all(record)?;
    place(folder, &mut temporary, address, path)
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
    if cfg!(windows) {
        // There, a lock would shut out the first readers.
        let _ = FileExt::unlock(temporary.as_file());
    }

    let rename = || with_retries(|| fs::rename(temporary.path(), path));
    // First, since a rename would follow a link that stands in the place of the unit's folder.
    let unit = folder.unit(address.unit);
    let new_folders = u64::from(!is_real_dir(&unit) && folder.claim_dir(&unit)?);
    if rename().is_err() {
        if is_real_dir(path) {
            set_aside(path)?;
        }
        rename()?;
    }
    temporary.disable_cleanup(true);
    Ok(new_folders)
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
