//! A circuit breaker, which pauses requests to a remote that has failed or is too slow.
//!
//! The state is only atomics, so a forked child inherits it with no lock to deadlock on. A race
//! between threads can cost one extra request.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Pauses in milliseconds. Each failure in a row doubles the pause.
const FIRST_PAUSE: u64 = 30_000;
const LONGEST_PAUSE: u64 = 600_000;

/// A circuit breaker. Each `now` is the time since one fixed moment, which the caller chooses.
#[derive(Debug, Default)]
pub(crate) struct Breaker {
    paused_until: AtomicU64,
    /// Zero if the last attempt went well.
    last_pause: AtomicU64,
    /// In microseconds.
    lateness: AtomicU64,
}

impl Breaker {
    pub(crate) fn is_paused(&self, now: Duration) -> bool {
        now.as_millis() < self.paused_until.load(Relaxed).into()
    }

    /// Notes a failure, and returns the length of the pause that is now in force.
    pub(crate) fn fail(&self, now: Duration) -> Duration {
        // Concurrent requests that fail together count as one failure.
        if !self.is_paused(now) {
            let pause = (2 * self.last_pause.load(Relaxed)).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            self.last_pause.store(pause, Relaxed);
            self.paused_until.store(now.as_millis() as u64 + pause, Relaxed);
            self.lateness.store(0, Relaxed);
        }
        Duration::from_millis(self.last_pause.load(Relaxed))
    }

    /// The time by which recent answers have exceeded their allowances, summed.
    pub(crate) fn lateness(&self) -> Duration {
        Duration::from_micros(self.lateness.load(Relaxed))
    }

    /// Notes an answer. Time beyond `allowance` adds to the lateness, and time to spare reduces it.
    pub(crate) fn answered(&self, took: Duration, allowance: Duration) {
        let lateness = (self.lateness() + took).saturating_sub(allowance);
        self.lateness.store(lateness.as_micros() as u64, Relaxed);
        if lateness.is_zero() {
            self.last_pause.store(0, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_to_a_limit_and_start_over_after_a_good_answer() {
        let (breaker, mut now) = (Breaker::default(), Duration::ZERO);
        for seconds in [30, 60, 120, 240, 480, 600, 600] {
            assert!(!breaker.is_paused(now));
            assert_eq!(
                [breaker.fail(now), breaker.fail(now)].map(|pause| pause.as_secs()),
                [seconds; 2]
            );
            now += Duration::from_secs(seconds);
            assert!(breaker.is_paused(now - Duration::from_millis(1)));
        }
        breaker.answered(Duration::ZERO, Duration::ZERO);
        assert_eq!(breaker.fail(now).as_secs(), 30);
    }

    #[test]
    fn lateness_adds_up_and_is_made_up_for() {
        let (breaker, second) = (Breaker::default(), Duration::from_secs(1));
        let lateness = [3, 3, 0, 1].map(|took| {
            breaker.answered(second * took, second);
            breaker.lateness().as_secs()
        });
        assert_eq!(lateness, [2, 4, 3, 3]);
    }
}
