//! What a thread has allocated since its last event, and which line it is on.
//!
//! Another thread may read a meter at any time, or *lend* it bytes: a library's worker thread
//! charges what it allocates to the thread that called the library. So meters are never freed. When
//! a thread ends, its meter goes to the next new thread.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32};

use jitkit_memprof::Change;
use jitkit_memprof::live::Owner;
use pyo3::Python;

use super::books::{OTHER_THREADS, UNMEASURED_CODE};
use crate::exclusive::Exclusive;

static ALL: Exclusive<Vec<&'static Meter>> = Exclusive::new(Vec::new());

#[derive(Default)]
#[repr(align(64))]
pub(in crate::memprof) struct Meter {
    owner: AtomicU32,
    is_taken: AtomicBool,
    has_started_the_profiler: AtomicBool,
    has_loans: AtomicBool,
    // Only the meter's own thread writes these three, so they need no read-modify-write.
    allocated: AtomicI64,
    level: AtomicI64,
    peak: AtomicI64,
    /// What worker threads have allocated and freed for this one, and the peak that it came to.
    lent: [AtomicI64; 3],
}

impl Meter {
    pub(super) fn acquire(py: Python<'_>) -> &'static Self {
        let meter = ALL.with(py, |all| {
            all.iter().copied().find(|meter| !meter.is_taken.swap(true, Acquire)).unwrap_or_else(
                || {
                    all.push(Box::leak(Box::new(Self {
                        is_taken: true.into(),
                        ..Self::default()
                    })));
                    all[all.len() - 1]
                },
            )
        });
        meter.reset(false);
        meter
    }

    #[cfg(native_hooks)]
    pub(super) fn is_taken(&self) -> bool {
        self.is_taken.load(Relaxed)
    }

    pub(super) fn give_up(&self) {
        self.reset(false);
        self.is_taken.store(false, Release);
    }

    fn reset(&self, has_started_the_profiler: bool) {
        self.has_started_the_profiler.store(has_started_the_profiler, Relaxed);
        self.set_owner(None);
    }

    #[inline(always)]
    pub(in crate::memprof) fn owner(&self) -> Owner {
        Owner::wrapping(self.owner.load(Relaxed))
    }

    /// `None` while the thread is on no measured line.
    #[inline(always)]
    pub(in crate::memprof) fn set_owner(&self, line: Option<Owner>) {
        let outside = || match self.has_started_the_profiler.load(Relaxed) {
            true => UNMEASURED_CODE,
            false => OTHER_THREADS,
        };
        self.owner.store(line.unwrap_or_else(outside).number(), Relaxed);
    }

    /// Counts bytes that the meter's own thread has freed, and then bytes that it has allocated.
    #[inline(always)]
    pub(super) fn count(&self, freed: u64, allocated: u64) {
        let level = self.level.load(Relaxed).wrapping_add(allocated.wrapping_sub(freed) as i64);
        self.level.store(level, Relaxed);
        if allocated != 0 {
            self.allocated
                .store(self.allocated.load(Relaxed).wrapping_add(allocated as i64), Relaxed);
            let level =
                if self.has_loans.load(Relaxed) { level + self.lent_level() } else { level };
            self.peak.store(self.peak.load(Relaxed).max(level), Relaxed);
        }
    }

    /// As `count`, for a caller on any thread.
    #[cfg(native_hooks)]
    pub(super) fn lend(&self, freed: u64, allocated: u64) {
        self.lent[0].fetch_add(allocated as i64, Relaxed);
        self.lent[1].fetch_add(freed as i64, Relaxed);
        self.lent[2].fetch_max(self.level.load(Relaxed) + self.lent_level(), Relaxed);
        self.has_loans.store(true, Release);
    }

    fn lent_level(&self) -> i64 {
        self.lent[0].load(Relaxed) - self.lent[1].load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn peak(&self) -> i64 {
        self.peak.load(Relaxed)
    }

    /// Takes back the last allocation, before which the peak was `peak`.
    pub(super) fn undo(&self, size: u64, peak: i64) {
        self.level.store(self.level.load(Relaxed) - size as i64, Relaxed);
        self.allocated.store(self.allocated.load(Relaxed) - size as i64, Relaxed);
        self.peak.store(peak, Relaxed);
    }

    /// Reads the meter and resets it. Only its own thread may call this.
    #[inline(always)]
    pub(in crate::memprof) fn take(&self) -> Change {
        let own = [&self.allocated, &self.level, &self.peak].map(|counter| {
            let value = counter.load(Relaxed);
            counter.store(0, Relaxed);
            value
        });
        if self.has_loans.load(Relaxed) {
            return self.take_loans(own);
        }
        change(own, [0; 3])
    }

    #[cold]
    fn take_loans(&self, own: [i64; 3]) -> Change {
        self.has_loans.swap(false, Acquire);
        change(own, self.lent.each_ref().map(|counter| counter.swap(0, Relaxed)))
    }

    /// Reads the meter from any thread. An allocation in progress may be half counted.
    pub(in crate::memprof) fn peek(&self) -> Change {
        let own = [&self.allocated, &self.level, &self.peak].map(|counter| counter.load(Relaxed));
        change(own, self.lent.each_ref().map(|counter| counter.load(Relaxed)))
    }
}

#[inline(always)]
fn change([allocated, level, peak]: [i64; 3], lent: [i64; 3]) -> Change {
    let figures = [allocated + lent[0], allocated - level + lent[1], peak.max(lent[2])];
    let [allocated, freed, peak] = figures.map(|bytes| bytes.max(0) as u64);
    Change::new(allocated, freed, peak)
}

/// Takes every thread off its line.
pub(super) fn reset_all(py: Python<'_>, starter: &Meter) {
    ALL.with(py, |all| all.iter().for_each(|meter| meter.reset(std::ptr::eq(*meter, starter))));
    starter.take();
}

/// Who is charged for an allocation.
#[derive(Clone, Copy)]
pub(super) enum Payer {
    /// The thread that allocates, which has a meter once it has run measured code.
    Own(Option<&'static Meter>),
    /// The thread that it works for.
    #[cfg(native_hooks)]
    Other(&'static Meter),
}

impl Payer {
    #[inline(always)]
    pub(super) fn owner(self) -> Owner {
        match self {
            Self::Own(meter) => meter.map_or(OTHER_THREADS, Meter::owner),
            #[cfg(native_hooks)]
            Self::Other(meter) => meter.owner(),
        }
    }

    #[inline(always)]
    pub(super) fn count(self, freed: u64, allocated: u64) {
        match self {
            Self::Own(Some(meter)) => meter.count(freed, allocated),
            Self::Own(None) => {}
            #[cfg(native_hooks)]
            Self::Other(meter) => meter.lend(freed, allocated),
        }
    }
}
