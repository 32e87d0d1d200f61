//! How much a process has alive, its peak, and its course over time.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Instant, SystemTime};

use crate::Process;

/// When the timeline is full, its steps double in length.
const MAX_STEPS: usize = 512;

/// The bytes that a process has allocated since the [start](Self::start), and that are still alive.
///
/// Threads change it without a lock. If two do so at the very moment of a peak or at the end of a
/// step, either change may be placed on the wrong side of it.
#[derive(Debug, Default)]
pub struct Level {
    now: AtomicI64,
    peak: AtomicI64,
    peak_number: AtomicU64,
    /// The highest level in the step that has not ended.
    step_peak: AtomicI64,
    /// When that step ends, by [`clock`].
    step_end: AtomicU64,
    timeline: Mutex<Timeline>,
}

#[derive(Debug, Default)]
struct Timeline {
    /// By [`clock`], and in milliseconds since 1970.
    start: (u64, u64),
    doublings: u32,
    levels: Vec<i64>,
}

impl Level {
    /// A level of 0.
    pub const fn new() -> Self {
        Self {
            now: AtomicI64::new(0),
            peak: AtomicI64::new(0),
            peak_number: AtomicU64::new(0),
            step_peak: AtomicI64::new(0),
            step_end: AtomicU64::new(u64::MAX),
            timeline: Mutex::new(Timeline { start: (0, 0), doublings: 0, levels: Vec::new() }),
        }
    }

    /// Goes back to 0, and begins a timeline.
    pub fn start(&self) {
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let start = clock();
        *self.timeline() = Timeline { start: (start, date), ..Timeline::default() };
        self.now.store(0, Relaxed);
        self.step_peak.store(0, Relaxed);
        self.step_end.store(start + 1, Relaxed);
        self.forget_peak();
    }

    /// Takes this moment as the peak, until there is a higher one.
    pub fn forget_peak(&self) {
        self.peak.store(self.now(), Relaxed);
        self.peak_number.fetch_add(1, Relaxed);
    }

    /// The level at this moment.
    pub fn now(&self) -> i64 {
        self.now.load(Relaxed)
    }

    /// The peak, and the timeline up to this moment.
    pub fn process(&self) -> Process {
        let mut timeline = self.timeline();
        self.end_steps(&mut timeline);
        let last = self.step_peak.load(Relaxed);
        Process {
            started_ms: timeline.start.1,
            peak: self.peak.load(Relaxed).max(0).unsigned_abs(),
            step_ms: 1 << timeline.doublings,
            timeline: timeline.levels.iter().copied().chain([last]).collect(),
        }
    }

    #[inline(always)]
    pub(super) fn peak_number(&self) -> u64 {
        self.peak_number.load(Relaxed)
    }

    pub(super) fn shift(&self, bytes: i64) {
        // An allocator never waits here. A later change ends the step instead.
        if clock() >= self.step_end.load(Relaxed)
            && let Ok(mut timeline) = self.timeline.try_lock()
        {
            self.end_steps(&mut timeline);
        }
        let now = self.now.fetch_add(bytes, Relaxed) + bytes;
        if now > self.step_peak.load(Relaxed) {
            self.step_peak.fetch_max(now, Relaxed);
        }
        if now > self.peak.load(Relaxed) && now > self.peak.fetch_max(now, Relaxed) {
            self.peak_number.fetch_add(1, Relaxed);
        }
    }

    #[cold]
    fn end_steps(&self, timeline: &mut Timeline) {
        let (time, Timeline { start: (start, _), doublings, levels }) = (clock(), timeline);
        loop {
            let step_end = *start + ((levels.len() as u64 + 1) << *doublings);
            if time < step_end {
                return self.step_end.store(step_end, Relaxed);
            }
            levels.push(self.step_peak.swap(self.now(), Relaxed));
            if levels.len() == MAX_STEPS {
                *levels = levels.chunks(2).map(|pair| pair[0].max(pair[1])).collect();
                *doublings += 1;
            }
        }
    }

    fn timeline(&self) -> MutexGuard<'_, Timeline> {
        self.timeline.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Milliseconds since its first use.
fn clock() -> u64 {
    static ORIGIN: OnceLock<Instant> = OnceLock::new();
    ORIGIN.get_or_init(Instant::now).elapsed().as_millis() as u64
}
