//! Waiting for someone else's compile.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use super::request::Request;
use super::stopwatch::Stopwatch;
use crate::Lock;

/// A waiter sleeps an eighth of the time that it has waited so far, within these bounds.
const MIN_PAUSE: Duration = Duration::from_micros(100);
const MAX_PAUSE: Duration = Duration::from_millis(50);

/// A wait this long earns a warning, since its cause may be a process that was stopped.
const LONG_WAIT: Duration = Duration::from_secs(60);

thread_local! {
    /// Each held lock keeps a clone of its thread's `Arc`. So the strong count tells whether this
    /// thread holds a lock, even after one is dropped on another thread.
    static HOLDER: Arc<()> = Arc::default();
}

fn holds_a_lock() -> bool {
    HOLDER.try_with(|holder| Arc::strong_count(holder) > 1).unwrap_or(true)
}

/// A backend's lock, with the thread that counts as its holder.
#[derive(Debug)]
pub(super) struct HeldLock {
    _lock: Box<dyn fmt::Debug + Send>,
    holder: Option<Arc<()>>,
}

impl HeldLock {
    fn new(lock: Box<dyn fmt::Debug + Send>) -> Self {
        let mut held = Self { _lock: lock, holder: None };
        held.adopt();
        held
    }

    pub(super) fn adopt(&mut self) {
        self.holder = HOLDER.try_with(Arc::clone).ok();
    }
}

impl Request {
    pub(super) fn try_lock(&self) -> Lock {
        let address = self.address(self.base_key);
        self.store.local().map_or(Lock::Unavailable, |local| local.backend.try_lock(address))
    }
}

/// The attempts to take one overload's lock.
#[derive(Debug, Default)]
pub(super) struct Wait {
    started: Option<Stopwatch>,
    has_warned: bool,
}

pub(super) enum Turn {
    NotYet,
    /// Go on, with the lock or without. Without it, the overload may be compiled twice.
    Now(Option<HeldLock>),
}

impl Wait {
    pub(super) fn has_waited(&self) -> bool {
        self.started.is_some()
    }

    /// Tries the lock once. If it is busy and waiting is allowed, sleeps briefly and returns
    /// `NotYet`.
    pub(super) fn take_turn(&mut self, request: &Request) -> Turn {
        let (report, lock) = (request.report(), request.try_lock());
        let is_busy = matches!(lock, Lock::Busy);
        // A thread that holds a lock never blocks on a second lock, so no deadlock can form.
        let must_wait = is_busy && !holds_a_lock();
        if must_wait && self.started.is_none() {
            self.started = Some(Stopwatch::start());
            report.waiting(Duration::ZERO);
        }
        if let Some(waited) = self.started.and_then(Stopwatch::elapsed) {
            if must_wait && waited < request.store.lock_timeout() {
                if !self.has_warned && waited >= LONG_WAIT {
                    report.waiting(waited);
                    self.has_warned = true;
                }
                thread::sleep((waited / 8).clamp(MIN_PAUSE, MAX_PAUSE));
                return Turn::NotYet;
            }
            report.waited(waited, is_busy);
        }
        Turn::Now(match lock {
            Lock::Held(lock) => Some(HeldLock::new(lock)),
            Lock::Busy | Lock::Unavailable => None,
        })
    }
}
