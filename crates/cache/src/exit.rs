//! Finishing the work that was put off, before the process ends.

#![expect(unsafe_code, reason = "only the C library knows when a process exits")]

use std::ffi::c_int;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use jitkit_cache_remote::finish_uploads;
use tracing::Level;

use crate::log::Log;
use crate::usage;

const MORE_TIME: &str = "JITKIT_CACHE_REMOTE_TIMEOUT gives it more time";

/// It is only ever tried, since in a forked child its holder may be gone.
static TERMS: Mutex<Terms> = Mutex::new(Terms::NONE);

#[derive(Clone, Copy)]
struct Terms {
    /// The longest wait that any store has asked for.
    limit: Duration,
    log: Log,
    gave_up: Option<Instant>,
}

impl Terms {
    const NONE: Self = Self { limit: Duration::ZERO, log: Log(None), gave_up: None };
}

/// Waits for uploads, for five times the remote's timeout at most, and writes the counts of hits
/// and misses.
///
/// This happens by itself when `main` returns or `exit` is called. Call it before `_exit` or `exec`.
pub fn finish() {
    usage::flush();
    let Terms { limit, log, gave_up } = TERMS.try_lock().map_or(Terms::NONE, |terms| *terms);
    // An exit right after a call must not wait a second time.
    if gave_up.is_some_and(|it| it.elapsed() < limit) {
        return;
    }
    if let left @ 1.. = finish_uploads(limit) {
        log.write(
            Level::WARN,
            &format_args!(
                "gave up on uploads to the remote after {limit:?}, with {left} left; {MORE_TIME}"
            ),
        );
        if let Ok(mut terms) = TERMS.try_lock() {
            terms.gave_up = Some(Instant::now());
        }
    }
}

pub(crate) fn finish_at_exit(limit: Duration, log: Log) {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn handler() {
        // Thread-locals are gone by now, and a subscriber of the program's may panic over that.
        drop(std::panic::catch_unwind(finish));
    }
    if let Ok(mut terms) = TERMS.try_lock()
        && limit >= terms.limit
    {
        *terms = Terms { limit, log, gave_up: None };
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: The handler does not unwind. If this library is unloaded, the C library runs it then.
    REGISTERED.call_once(|| _ = unsafe { atexit(handler) });
}
