//! One thread's counters for one family, and the slot where the thread finds them.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Counter, FamilyStats};

/// Only the thread that holds a slab writes to it; any may read. It is never freed. When its thread
/// ends, the next one counts on in it, so no count is lost and no memory piles up.
#[derive(Debug)]
// No two threads write to one cache line, or to a pair that is fetched together.
#[repr(align(128))]
pub(super) struct Slab {
    counters: [AtomicU64; Counter::ALL.len()],
    failures: Box<[AtomicU64]>,
    pub(super) family: &'static str,
    pub(super) reasons: &'static [&'static str],
}

impl Slab {
    pub(super) fn leak(family: &'static str, reasons: &'static [&'static str]) -> &'static Self {
        let failures = reasons.iter().map(|_| AtomicU64::new(0)).collect();
        Box::leak(Box::new(Self { counters: Default::default(), failures, family, reasons }))
    }

    #[inline(always)]
    pub(super) fn add(&self, counter: Counter, count: u64) {
        bump(&self.counters[counter as usize], count);
    }

    #[inline(always)]
    pub(super) fn fail(&self, reason: usize) {
        bump(&self.failures[reason], 1);
    }

    pub(super) fn read(&self) -> FamilyStats {
        let mut stats = FamilyStats::default();
        for &counter in Counter::ALL {
            stats.counts[counter] = self.counters[counter as usize].load(Relaxed);
        }
        for (&reason, count) in self.reasons.iter().zip(&self.failures) {
            // The total is made here, so that it agrees with the reasons even in mid-count.
            if let count @ 1.. = count.load(Relaxed) {
                *stats.failure_kinds.entry(reason.into()).or_default() += count;
                let total = &mut stats.counts.specialization_failure;
                *total = total.saturating_add(count);
            }
        }
        stats
    }

    #[cfg(unix)]
    pub(super) fn clear(&self) {
        self.counters.iter().chain(&self.failures).for_each(|counter| counter.store(0, Relaxed));
    }
}

/// Where a thread finds its slab of one family. It has no destructor, so reading it is one load.
#[derive(Debug, Default)]
pub struct Slot(Cell<Option<&'static Slab>>);

impl Slot {
    /// An empty slot.
    pub const fn new() -> Self {
        Self(Cell::new(None))
    }

    #[inline(always)]
    pub(super) fn get(&self) -> Option<&'static Slab> {
        self.0.get()
    }

    pub(super) fn set(&self, slab: Option<&'static Slab>) {
        self.0.set(slab);
    }
}

/// With one writer, a load and a store make a plain `add`.
#[inline(always)]
fn bump(counter: &AtomicU64, count: u64) {
    counter.store(counter.load(Relaxed).wrapping_add(count), Relaxed);
}
