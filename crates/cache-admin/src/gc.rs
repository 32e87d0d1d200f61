//! Removing records on request: by size, by age, or all of them.

use std::time::Duration;

use jitkit_cache_fs::{Collected, Gc};
use serde::Serialize;

use crate::admin::Admin;
use crate::error::Error;
use crate::progress::Step;

/// What [`Admin::gc`] removes.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct GcOptions(Gc);

impl GcOptions {
    /// The least recently used records, down to the cache's size limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trims to `bytes`, counted in whole blocks of 4 KiB, in place of the size limit.
    pub fn max_size(self, bytes: u64) -> Self {
        Self(Gc { max_size: Some(bytes), ..self.0 })
    }

    /// Removes what has not been used for `age`. The size limit then does not apply, since the
    /// programs that use the cache may have a higher one than the caller.
    pub fn max_age(self, age: Duration) -> Self {
        Self(Gc { max_age: Some(age), ..self.0 })
    }

    /// With `true`, changes nothing, and reports what would be removed.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(Gc { dry_run, ..self.0 })
    }
}

/// The result of [`Admin::gc`] or [`Admin::clear`]. Sizes are the lengths of files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Removal {
    /// Whether this only foretells a removal.
    pub dry_run: bool,
    /// The records that were removed.
    pub removed: u64,
    /// Their size.
    pub removed_bytes: u64,
    /// The records that stay.
    pub kept: u64,
    /// Their size.
    pub kept_bytes: u64,
    /// Files that were due, but stay since they are cut off or someone else's. They are not `kept`.
    pub unrecognized: u64,
}

impl Admin {
    /// Removes records as `options` say, and what killed processes have left behind.
    ///
    /// # Errors
    ///
    /// If the cache cannot be listed; or, after trying all the others, the first record that could
    /// not be removed.
    pub fn gc(&self, options: GcOptions) -> Result<Removal, Error> {
        let GcOptions(mut gc) = options;
        if gc.max_age.is_none() {
            gc.max_size.get_or_insert(self.size_limit());
        }
        let collected = self.open()?.map(|cache| cache.gc(gc, self.removal_progress()));
        Ok(Removal::new(collected.transpose()?.unwrap_or_default(), gc.dry_run))
    }

    /// Removes every record, and resets the counts of hits and misses.
    ///
    /// # Errors
    ///
    /// As for [`gc`](Self::gc).
    pub fn clear(&self) -> Result<Removal, Error> {
        let collected = self.open()?.map(|cache| cache.clear(self.removal_progress()));
        Ok(Removal::new(collected.transpose()?.unwrap_or_default(), false))
    }

    fn removal_progress(&self) -> impl Fn(u64, u64) {
        // The removal may first wait for another process's.
        self.progress.report(Step::Removing, 0, None);
        |removed, found| self.progress.report(Step::Removing, removed, Some(found))
    }
}

impl Removal {
    fn new(collected: Collected, dry_run: bool) -> Self {
        let Collected { removed, removed_bytes, kept, kept_bytes, unrecognized, .. } = collected;
        Self { dry_run, removed, removed_bytes, kept, kept_bytes, unrecognized }
    }
}
