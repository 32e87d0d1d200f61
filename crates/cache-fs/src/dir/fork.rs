//! Keeping locks out of forked children.
//!
//! A child shares its parent's `flock`s. If the parent were then killed, a long-lived child would
//! keep the lock, and every process that wants that overload would wait until its timeout.

#![expect(unsafe_code, reason = "a fork handler has only the C library to work with")]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Once;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

const FREE: i32 = -1;

/// The descriptors to close. It is an array of atomics because the handler may not take a lock.
static SLOTS: [AtomicI32; 256] = [const { AtomicI32::new(FREE) }; 256];

/// While this lives, a forked child closes its copy of a descriptor. Drop it before the file; in
/// the child, forget both.
#[derive(Debug)]
pub(super) struct CloseOnFork(&'static AtomicI32);

impl CloseOnFork {
    /// With every slot taken, or a fork on another thread just before this call, the child keeps
    /// its copy. That matters only if the parent is also killed, and then costs a timeout.
    pub(super) fn register(file: &File) -> Option<Self> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            // SAFETY: The handler lives as long as the process, and is async-signal-safe.
            unsafe { libc::pthread_atfork(None, None, Some(close_all)) };
        });
        let claim = |slot: &&AtomicI32| {
            slot.compare_exchange(FREE, file.as_raw_fd(), SeqCst, SeqCst).is_ok()
        };
        SLOTS.iter().find(claim).map(Self)
    }
}

impl Drop for CloseOnFork {
    fn drop(&mut self) {
        self.0.store(FREE, SeqCst);
    }
}

extern "C" fn close_all() {
    for descriptor in SLOTS.iter().map(|slot| slot.swap(FREE, SeqCst)).filter(|&fd| fd != FREE) {
        // SAFETY: A slot holds a descriptor only while it is open, and the `FileLock` that owns it
        // neither uses nor closes it in any process but the one that took the lock.
        unsafe { libc::close(descriptor) };
    }
}
