//! Finishing uploads and writing usage counts before the process ends.

#![expect(unsafe_code, reason = "only the C library knows when a process exits")]

use std::ffi::c_int;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use jitkit_cache_remote::{finish_uploads, save_itineraries};
use tracing::Level;

use crate::log::Log;
use crate::usage;

const REMEDY: &str = "a later run or `jitkit cache push` sends them";

/// At exit, uploads get this many of the remote's timeouts to finish.
const TIMEOUTS_AT_EXIT: u32 = 5;
/// After a wait that timed out, a worker does not wait again for this many times the limit at exit.
const LIMITS_BEFORE_WAITING_AGAIN: u32 = 6;

/// Use only `try_lock` on it: in a forked child, the thread that held the lock is gone.
static WAIT_STATE: Mutex<WaitState> = Mutex::new(WaitState::NONE);

#[derive(Clone, Copy)]
struct WaitState {
    /// The longest wait that any store has asked for.
    limit: Duration,
    log: Log,
    gave_up: Option<Instant>,
    /// When [`finish_briefly`] last timed out.
    fell_behind: Option<Instant>,
}

impl WaitState {
    const NONE: Self =
        Self { limit: Duration::ZERO, log: Log(None), gave_up: None, fell_behind: None };
}

/// Waits for uploads, for five times the remote's timeout at most, and writes the counts of hits
/// and misses.
///
/// This happens by itself when `main` returns or `exit` is called. Call it before `_exit` or `exec`.
pub fn finish() {
    save_itineraries();
    wait_for_uploads();
    usage::flush();
}

/// Waits for uploads, for one of the remote's timeouts at most. It is for a process that may be
/// killed as soon as it has given its result, such as a worker in a pool.
///
/// After a wait has timed out, calls return at once for a while: the remote is too slow to wait
/// for.
pub fn finish_briefly() {
    let Ok(WaitState { limit, fell_behind, .. }) = WAIT_STATE.try_lock().map(|state| *state) else {
        return;
    };
    if fell_behind.is_none_or(|since| since.elapsed() > limit * LIMITS_BEFORE_WAITING_AGAIN)
        && finish_uploads(limit / TIMEOUTS_AT_EXIT) > 0
        && let Ok(mut state) = WAIT_STATE.try_lock()
    {
        state.fell_behind = Some(Instant::now());
    }
}

fn wait_for_uploads() {
    let WaitState { limit, log, gave_up, .. } =
        WAIT_STATE.try_lock().map_or(WaitState::NONE, |state| *state);
    // If an explicit `finish` has just timed out, the exit handler must not wait a second time.
    if gave_up.is_some_and(|since| since.elapsed() < limit) {
        return;
    }
    if finish_uploads(limit) > 0 {
        log.write(
            Level::WARN,
            &format_args!("stopped waiting for uploads to the remote, so some are left; {REMEDY}"),
        );
        if let Ok(mut state) = WAIT_STATE.try_lock() {
            state.gave_up = Some(Instant::now());
        }
    }
}

pub(crate) fn finish_at_exit(timeout: Duration, log: Log) {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn handler() {
        // Thread-locals are gone by now, and a subscriber of the program's may panic over that.
        drop(std::panic::catch_unwind(finish));
    }
    let limit = timeout * TIMEOUTS_AT_EXIT;
    if let Ok(mut state) = WAIT_STATE.try_lock()
        && limit >= state.limit
    {
        *state = WaitState { limit, log, ..WaitState::NONE };
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: The handler does not unwind. If this library is unloaded, the C library runs it then.
    REGISTERED.call_once(|| _ = unsafe { atexit(handler) });
}
