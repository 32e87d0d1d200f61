//! Evicting on request: by size, by age, or everything.

use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

use jitkit_cache_core::{Error, Lock};

use super::records::{Maintenance, is_ours};
use crate::dir::evict::{self, Goal, Remover};
use crate::dir::folder::{Folder, Listed, is_absent, is_real_dir};
use crate::dir::lock::{EVICTION, FileLock};
use crate::dir::outbox;
use crate::dir::retry::with_retries;
use crate::dir::sweep::sweep;
use crate::dir::tally::{self, Tally};

/// How long to wait for another process's eviction. Two at once remove more than they need to.
const LOCK_PAUSES: [Duration; 100] = [Duration::from_millis(50); 100];

/// The mark of an entry that was evicted before its upload stays this long, for a push to report.
const LOSS_REPORTED_FOR: Duration = Duration::from_secs(7 * 86_400);

/// What [`Maintenance::gc`] removes. By default that is nothing, and it only counts afresh.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gc {
    /// Remove the least recently used records, until the rest take this many bytes on disk.
    pub max_size: Option<u64>,
    /// Remove the records that have not been used for this long.
    pub max_age: Option<Duration>,
    /// Change nothing, and report what would be removed.
    pub dry_run: bool,
}

/// What was done. Sizes are the lengths of the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collected {
    /// The records that were removed.
    pub removed: u64,
    /// Their size.
    pub removed_bytes: u64,
    /// The records that stay.
    pub kept: u64,
    /// Their size.
    pub kept_bytes: u64,
    /// Files that were left in place, since they are truncated or someone else's. They are not
    /// `kept`.
    pub unrecognized: u64,
}

impl Maintenance {
    /// Removes records as `gc` says, and what killed processes have left behind. It calls
    /// `progress` with the number of records that it has removed, and that it has found.
    ///
    /// # Errors
    ///
    /// The first record that could not be removed, after trying all the others.
    pub fn gc(&self, gc: Gc, progress: impl FnMut(u64, u64)) -> Result<Collected, Error> {
        let folder = &*self.folder;
        let goal = Goal {
            blocks: gc.max_size.map_or(u64::MAX, tally::blocks_within),
            max_age: gc.max_age,
        };
        let mut collector = Collector {
            folder,
            dry_run: gc.dry_run,
            progress,
            listed: 0,
            done: Collected::default(),
            failure: None,
        };
        let evicted = if gc.dry_run {
            evict::evict(folder, goal, &mut collector)
        } else {
            sweep(folder);
            let _lock = wait_for_evictor(folder);
            let tally = is_own_file(&folder.tally()).then(|| Tally::open(folder).ok()).flatten();
            evict::evict_and_count(folder, tally.as_ref(), goal, &mut collector)
                .inspect(|_| outbox::remove_orphans(folder, LOSS_REPORTED_FOR))
        };
        match evicted {
            Err(cause) if !is_absent(&cause) => Err(Error::io("trim", folder.path(), &cause)),
            _ => collector.failure.map_or(Ok(collector.done), Err),
        }
    }

    /// Removes every record, and resets the counts of hits and misses. Otherwise like [`Self::gc`].
    pub fn clear(&self, progress: impl FnMut(u64, u64)) -> Result<Collected, Error> {
        let collected = self.gc(Gc { max_age: Some(Duration::ZERO), ..Gc::default() }, progress)?;
        outbox::remove_orphans(&self.folder, Duration::ZERO);
        let usage = self.folder.usage();
        // A process that is adding its counts just now loses them.
        match is_own_file(&usage).then(|| with_retries(|| fs::remove_file(&usage))) {
            Some(Err(cause)) if !is_absent(&cause) => Err(Error::io("remove", &usage, &cause)),
            _ => Ok(collected),
        }
    }
}

fn wait_for_evictor(folder: &Folder) -> Lock {
    // Releasing a lock removes its file, which must then be one of ours: they are empty.
    let found = fs::symlink_metadata(folder.locks().join(EVICTION));
    if !is_real_dir(&folder.locks()) || found.is_ok_and(|file| file.len() > 0) {
        return Lock::Unavailable;
    }
    for pause in LOCK_PAUSES {
        match FileLock::try_acquire(folder, EVICTION) {
            Lock::Busy => thread::sleep(pause),
            lock => return lock,
        }
    }
    Lock::Busy
}

/// Whether `path` is a plain file with no other name.
fn is_own_file(path: &Path) -> bool {
    let Ok(found) = fs::symlink_metadata(path) else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&found) > 1 {
        return false;
    }
    found.is_file()
}

struct Collector<'a, P> {
    folder: &'a Folder,
    dry_run: bool,
    progress: P,
    listed: u64,
    done: Collected,
    failure: Option<Error>,
}

impl<P> Collector<'_, P> {
    fn remove_if_ours(&self, path: &Path) -> io::Result<bool> {
        let is_ours = is_ours(self.folder, path)?;
        if is_ours && !self.dry_run {
            with_retries(|| fs::remove_file(path))?;
        }
        Ok(is_ours)
    }
}

impl<P: FnMut(u64, u64)> Remover for Collector<'_, P> {
    fn listed(&mut self, record: &Listed) {
        self.listed += 1;
        self.done.kept += 1;
        self.done.kept_bytes += record.len;
        (self.progress)(0, self.listed);
    }

    fn record(&mut self, path: &Path, record: &Listed) -> bool {
        let removed = self.remove_if_ours(path);
        let done = &mut self.done;
        let is_gone = match removed {
            Ok(true) => {
                done.removed += 1;
                done.removed_bytes += record.len;
                true
            }
            Ok(false) => {
                done.unrecognized += 1;
                false
            }
            Err(cause) if is_absent(&cause) => true,
            Err(cause) => {
                self.failure.get_or_insert_with(|| Error::io("remove", path, &cause));
                false
            }
        };
        // Saturating, since a record that was written after the first listing was never counted as
        // kept.
        done.kept = done.kept.saturating_sub(1);
        done.kept_bytes = done.kept_bytes.saturating_sub(record.len);
        (self.progress)(done.removed, self.listed);
        is_gone
    }

    /// A folder that was already empty stays: nothing in it shows that the cache created it.
    fn unit(&mut self, path: &Path, was_emptied: bool) -> bool {
        was_emptied && (self.dry_run || fs::remove_dir(path).is_ok())
    }
}
