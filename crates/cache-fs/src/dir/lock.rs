//! Advisory locks. The kernel releases one when its holder dies, so none is ever stale.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::{mem, process};

use fs2::FileExt;
use jitkit_cache_core::Lock;

use super::folder::{Folder, is_absent};
use super::retry::with_retries;

/// The locks of an evictor, and of whoever uploads the backlog. All others are named after keys.
pub(super) const EVICTION: &str = "evict";
pub(super) const UPLOAD: &str = "upload";

/// How many times to try again when the lock file turns out to have been removed by its last
/// holder.
const ATTEMPTS: usize = 4;

/// A locked file in `locks/`. Its holder removes it, so that they do not pile up.
#[derive(Debug)]
pub(super) struct FileLock {
    path: PathBuf,
    holder: u32,
    #[cfg(unix)]
    close_on_fork: Option<super::fork::CloseOnFork>,
    /// `None` only while it is dropped.
    file: Option<File>,
}

impl FileLock {
    pub(super) fn try_acquire(folder: &Folder, name: &str) -> Lock {
        let path = folder.locks().join(name);
        let open = || with_retries(|| folder.policy.open_for_writing(&path, false));
        for _ in 0..ATTEMPTS {
            let file = match open() {
                Err(cause) if is_absent(&cause) && folder.create().is_ok() => open(),
                file => file,
            };
            let Ok(file) = file else { return Lock::Unavailable };
            match FileExt::try_lock_exclusive(&file) {
                Ok(()) if still_has_name(&file, &path) => return Self::hold(file, path),
                // The last holder removed this file between our open and our lock.
                Ok(()) => {}
                // Only contention counts as busy. Another error could last, and so would the wait.
                Err(cause) if is_contended(&cause) => return Lock::Busy,
                Err(_) => break,
            }
        }
        // The file system has no locks, or no stable inode numbers, so remove the useless file. If
        // every attempt lost a race instead, this may remove another holder's lock, which costs a
        // compile.
        let _ = fs::remove_file(&path);
        Lock::Unavailable
    }

    fn hold(file: File, path: PathBuf) -> Lock {
        Lock::Held(Box::new(Self {
            path,
            holder: process::id(),
            #[cfg(unix)]
            close_on_fork: super::fork::CloseOnFork::register(&file),
            file: Some(file),
        }))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let Some(file) = self.file.take() else { return };
        if process::id() != self.holder {
            // A forked child's copy. The lock is its parent's, and the descriptor is closed already.
            #[cfg(unix)]
            mem::forget(self.close_on_fork.take());
            mem::forget(file);
            return;
        }
        // If the cache was deleted meanwhile, the name may be another holder's.
        if still_has_name(&file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
        // Closing is not enough while a child that is about to `exec` shares the descriptor.
        let _ = FileExt::unlock(&file);
        #[cfg(unix)]
        drop(self.close_on_fork.take());
    }
}

/// Windows gives its own code for this, not `WouldBlock`.
pub(super) fn is_contended(cause: &io::Error) -> bool {
    cause.raw_os_error() == fs2::lock_contended_error().raw_os_error()
}

#[cfg(unix)]
fn still_has_name(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    match (file.metadata(), fs::symlink_metadata(path)) {
        (Ok(open), Ok(named)) => (open.dev(), open.ino()) == (named.dev(), named.ino()),
        _ => false,
    }
}

/// Stable Rust cannot compare files on Windows. Mistaking a newer one for ours costs a compile.
#[cfg(not(unix))]
fn still_has_name(_: &File, path: &Path) -> bool {
    path.exists()
}
