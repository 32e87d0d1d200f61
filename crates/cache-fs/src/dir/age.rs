//! How old a file is.

use std::time::{Duration, SystemTime};

/// How far `time` is from `now`. It counts both ways, so that entries with a future time, after a
/// clock was set back, are still evicted.
pub(super) fn age(time: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(time).unwrap_or_else(|ahead| ahead.duration())
}
