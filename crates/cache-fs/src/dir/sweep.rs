//! Removing what killed processes left behind. It runs when a cache is opened, and at eviction.

use std::fs::{self, DirEntry, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use fs2::FileExt;
use jitkit_cache_core::Key;

use super::age::age;
use super::folder::{Folder, is_real_dir};
use super::lock::{EVICTION, FileLock, UPLOAD};
use super::write::TEMPORARY_PREFIX;

/// Where there are no locks to ask, a temporary file this old is taken to have no writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub(super) fn sweep(folder: &Folder) {
    for (name, entry) in files(&folder.temporaries()) {
        if name.starts_with(TEMPORARY_PREFIX) {
            remove_if_abandoned(&entry);
        }
    }
    for (name, entry) in files(&folder.locks()) {
        let is_empty = entry.metadata().is_ok_and(|found| found.len() == 0);
        if is_empty && ([EVICTION, UPLOAD].contains(&&*name) || Key::from_hex(&name).is_some()) {
            // Releasing a lock removes its file.
            drop(FileLock::try_acquire(folder, &name));
        }
    }
}

fn files(path: &Path) -> impl Iterator<Item = (String, DirEntry)> + use<> {
    let entries = is_real_dir(path).then(|| fs::read_dir(path).ok()).flatten();
    (entries.into_iter().flatten().map_while(Result::ok))
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
}

fn remove_if_abandoned(temporary: &DirEntry) {
    let written = temporary.metadata().and_then(|found| found.modified());
    // Hold the lock until the file is removed. A writer that locks the file later then finds it
    // gone, and starts again.
    let lock =
        File::open(temporary.path()).ok().filter(|file| FileExt::try_lock_shared(file).is_ok());
    if lock.is_some() || written.is_ok_and(|time| age(time, SystemTime::now()) > ABANDONED_AFTER) {
        let _ = fs::remove_file(temporary.path());
    }
}
