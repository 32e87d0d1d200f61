//! Waiting for someone else's compile.

use std::cell::Cell;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use super::Request;
use crate::store::Layer;
use crate::{CacheImpl, Lock};

/// A waiter sleeps an eighth of the time that it has waited so far, within these bounds.
const MIN_PAUSE: Duration = Duration::from_micros(100);
const MAX_PAUSE: Duration = Duration::from_millis(50);

/// A wait this long earns a warning, since its cause may be a process that was stopped.
const LONG_WAIT: Duration = Duration::from_secs(60);

thread_local! {
    static LOCKS_HELD: Cell<usize> = const { Cell::new(0) };
}

/// A backend's lock, counted against this thread. It is not `Send`, so the count stays right.
#[derive(Debug)]
pub(crate) struct HeldLock {
    _lock: Box<dyn fmt::Debug>,
}

impl HeldLock {
    fn new(lock: Box<dyn fmt::Debug>) -> Self {
        LOCKS_HELD.set(LOCKS_HELD.get() + 1);
        Self { _lock: lock }
    }
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        LOCKS_HELD.set(LOCKS_HELD.get() - 1);
    }
}

impl<I: CacheImpl> Request<'_, I> {
    /// Takes the base key's lock if it can be had. Going without costs a compile, never a result.
    pub(super) fn lock(&self, local: &Layer) -> Option<HeldLock> {
        let try_lock = || local.backend.try_lock(self.address(self.base_key));
        let mut lock = try_lock();
        // Only a thread that holds nothing waits, so no cycle of waiters can form.
        if matches!(lock, Lock::Busy) && LOCKS_HELD.get() == 0 {
            let (started, timeout) = (Instant::now(), self.report.store.lock_timeout());
            self.report.waiting(Duration::ZERO);
            let mut warned = false;
            while matches!(lock, Lock::Busy)
                && started.elapsed() < timeout
                && self.cache_impl.keep_waiting()
            {
                if !warned && started.elapsed() >= LONG_WAIT {
                    self.report.waiting(started.elapsed());
                    warned = true;
                }
                thread::sleep((started.elapsed() / 8).clamp(MIN_PAUSE, MAX_PAUSE));
                lock = try_lock();
            }
            self.report.waited(started.elapsed(), matches!(lock, Lock::Busy));
        }
        match lock {
            Lock::Held(lock) => Some(HeldLock::new(lock)),
            Lock::Busy | Lock::Unavailable => None,
        }
    }
}
