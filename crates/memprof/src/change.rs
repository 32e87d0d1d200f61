//! A run of allocations and releases, summed up.

/// What a run of allocations and releases did to a thread's memory.
///
/// Runs join with [`then`](Self::then), which is associative. That is how one peak can be carried
/// from a callee into its caller's line, and across a suspension, with no record of the events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub(crate) allocated: u64,
    pub(crate) freed: u64,
    /// The highest rise above the run's start.
    pub(crate) peak: u64,
}

impl Change {
    /// Nothing happened.
    pub const NONE: Self = Self { allocated: 0, freed: 0, peak: 0 };

    /// For a host that keeps its own counters. `peak` is the highest rise above the run's start.
    #[inline]
    pub const fn new(allocated: u64, freed: u64, peak: u64) -> Self {
        Self { allocated, freed, peak }
    }

    /// One allocation.
    #[inline]
    pub const fn allocation(bytes: u64) -> Self {
        Self { allocated: bytes, freed: 0, peak: bytes }
    }

    /// One release.
    #[inline]
    pub const fn release(bytes: u64) -> Self {
        Self { allocated: 0, freed: bytes, peak: 0 }
    }

    /// A level that went from `before` to `after`: a block that was resized, or a gauge such as
    /// the resident size.
    #[inline]
    pub const fn between(before: u64, after: u64) -> Self {
        Self::allocation(after.saturating_sub(before))
            .then(Self::release(before.saturating_sub(after)))
    }

    /// This run, and `next` after it.
    #[inline]
    #[must_use]
    pub const fn then(self, next: Self) -> Self {
        let rise = self.allocated.saturating_add(next.peak).saturating_sub(self.freed);
        Self {
            allocated: self.allocated.saturating_add(next.allocated),
            freed: self.freed.saturating_add(next.freed),
            peak: if rise > self.peak { rise } else { self.peak },
        }
    }
}
