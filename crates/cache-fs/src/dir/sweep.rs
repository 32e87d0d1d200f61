//! Removing what killed processes left behind. It runs when a cache is opened, and at eviction.

use std::fs::{self, DirEntry, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use fs2::FileExt;
use jitkit_cache_core::Key;

use super::evict;
use super::folder::Folder;
use super::lock::FileLock;
use super::write::TEMPORARY_PREFIX;

/// Where there are no locks to ask, a temporary file this old is taken to have no writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub(super) fn sweep(folder: &Folder) {
    for (name, entry) in files(&folder.temporaries()) {
        if name.starts_with(TEMPORARY_PREFIX) && is_abandoned(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
    for (name, _) in files(&folder.locks()) {
        if name == evict::LOCK_NAME || Key::from_hex(&name).is_some() {
            // Releasing a lock removes its file.
            drop(FileLock::try_acquire(folder, &name));
        }
    }
}

fn files(path: &Path) -> impl Iterator<Item = (String, DirEntry)> + use<> {
    let entries = fs::read_dir(path).into_iter().flatten().map_while(Result::ok);
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
}

fn is_abandoned(temporary: &DirEntry) -> bool {
    let written = temporary.metadata().and_then(|found| found.modified());
    written.is_ok_and(|written| evict::age(written, SystemTime::now()) > ABANDONED_AFTER)
        || File::open(temporary.path()).is_ok_and(|it| FileExt::try_lock_shared(&it).is_ok())
}
