//! When to take a measurement that costs a system call.
//!
//! One after every line would be too slow. But a line that touches many pages takes time, so it is
//! enough to measure after each line that took long, and now and then among the quick ones.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A line is measured if it took this many times as long as a measurement does.
const LONG: u64 = 8;
/// Quicker lines are measured once this many times the cost of a measurement has passed.
const OVERDUE: u64 = 64;

/// The time, in no particular unit.
#[inline(always)]
pub(super) fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "`Instant` costs three times as much, on every line")]
    // SAFETY: Every such processor has the instruction.
    unsafe {
        std::arch::x86_64::_rdtsc()
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        static ORIGIN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
        ORIGIN.get_or_init(std::time::Instant::now).elapsed().as_nanos() as u64
    }
}

/// The cost of one kind of measurement, and when it was last taken.
pub(super) struct Pace {
    cost: AtomicU64,
    latest: AtomicU64,
}

impl Pace {
    pub(super) const fn new() -> Self {
        Self { cost: AtomicU64::new(0), latest: AtomicU64::new(0) }
    }

    /// Whether to measure at the end of a stretch that ran from `start` to `now`.
    #[inline(always)]
    pub(super) fn is_due(&self, start: u64, now: u64) -> bool {
        let (cost, latest) = (self.cost.load(Relaxed), self.latest.load(Relaxed));
        now.saturating_sub(start.max(latest)) >= LONG * cost
            || now.saturating_sub(latest) >= OVERDUE * cost
    }

    /// Notes that there was nothing to measure.
    #[cfg(native_hooks)]
    pub(super) fn skip(&self) {
        self.latest.store(ticks(), Relaxed);
    }

    pub(super) fn measure<R>(&self, measurement: impl FnOnce() -> R) -> R {
        let start = ticks();
        let result = measurement();
        let end = ticks();
        // A measurement that was preempted must not delay the next for long.
        let most = 2 * self.cost.load(Relaxed) + 10_000;
        self.cost.store(end.saturating_sub(start).min(most), Relaxed);
        self.latest.store(end, Relaxed);
        result
    }
}
