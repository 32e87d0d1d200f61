//! Removing records on request: by size, by age, or all of them.

use std::time::Duration;

use jitkit_cache_fs::{Collected, Gc, Maintenance};
use serde::Serialize;

use crate::admin::{Admin, Intent};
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
    /// Whether this was a dry run, which removed nothing.
    pub dry_run: bool,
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

impl Admin {
    /// Removes records from each root as `options` say, and what killed processes have left behind.
    ///
    /// # Errors
    ///
    /// After trying all the others, the first root that cannot be listed, or record that cannot be
    /// removed.
    pub fn gc(&self, options: GcOptions) -> Result<Removal, Error> {
        let GcOptions(gc) = options;
        self.remove_from_each(gc.dry_run, |cache| {
            let max_size = match (gc.max_size, gc.max_age) {
                (None, None) => Some(cache.size_limit()?),
                (max_size, _) => max_size,
            };
            cache.gc(Gc { max_size, ..gc }, self.removal_progress())
        })
    }

    /// Removes every record, and resets the counts of hits and misses.
    ///
    /// # Errors
    ///
    /// As for [`gc`](Self::gc).
    pub fn clear(&self) -> Result<Removal, Error> {
        self.remove_from_each(false, |cache| cache.clear(self.removal_progress()))
    }

    /// If one root fails, such as an image's read-only one, the others are still trimmed.
    fn remove_from_each(
        &self,
        dry_run: bool,
        remove: impl Fn(&Maintenance) -> Result<Collected, jitkit_cache::Error>,
    ) -> Result<Removal, Error> {
        let results = Vec::from_iter(self.roots.iter().map(|root| {
            Ok::<_, Error>(self.open(root, Intent::Maintain)?.as_ref().map(&remove).transpose()?)
        }));
        let mut removal = Removal { dry_run, ..Removal::default() };
        for collected in results {
            removal.add(collected?.unwrap_or_default());
        }
        Ok(removal)
    }

    fn removal_progress(&self) -> impl Fn(u64, u64) {
        // The removal may first wait for another process's.
        self.progress.report(Step::Removing, 0, None);
        |removed, found| self.progress.report(Step::Removing, removed, Some(found))
    }
}

impl Removal {
    fn add(&mut self, collected: Collected) {
        self.removed += collected.removed;
        self.removed_bytes += collected.removed_bytes;
        self.kept += collected.kept;
        self.kept_bytes += collected.kept_bytes;
        self.unrecognized += collected.unrecognized;
    }
}
