//! How old a file is.

use std::time::{Duration, SystemTime};

/// How far `time` is from `now`. After a clock is set back, entries from the future must still age.
pub(super) fn age(time: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(time).unwrap_or_else(|ahead| ahead.duration())
}
