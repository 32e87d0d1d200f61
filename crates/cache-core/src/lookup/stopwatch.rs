//! Measuring time, on targets that have a clock.

use std::time::{Duration, Instant};

/// `Instant::now` panics on `wasm32-unknown-unknown`.
const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

#[derive(Clone, Copy, Debug)]
pub(super) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    pub(super) fn start() -> Self {
        Self(HAS_CLOCK.then(Instant::now))
    }

    /// `None` where there is no clock.
    pub(super) fn elapsed(self) -> Option<Duration> {
        self.0.map(|started| started.elapsed())
    }
}
