//! A forked child allocates before any Python code runs, so it must not inherit a held lock.
//!
//! The locks that allocators take cannot be held across the fork: another library's handler may be
//! waiting for a thread that is about to allocate. The child gets new ones instead.

#![expect(unsafe_code, reason = "a fork handler has only the C library to work with")]

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Once;

use super::bytes::thread::{Mode, Thread};
use super::{bytes, saver};

/// What the forking thread holds, and the mode that it goes back to.
type Held = (Box<dyn Any>, Mode);

thread_local! {
    static HELD: Cell<Option<ManuallyDrop<Held>>> = const { Cell::new(None) };
}

pub(super) fn guard() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: The handlers live as long as the process, and touch only our own locks.
        unsafe { libc::pthread_atfork(Some(hold), Some(release), Some(renew)) };
    });
}

extern "C" fn hold() {
    // Other libraries' handlers allocate too.
    let mode = Thread::with(|thread| thread.enter(Mode::Hidden));
    HELD.set(Some(ManuallyDrop::new((Box::new((saver::hold(), bytes::native::hold())), mode))));
}

extern "C" fn renew() {
    // SAFETY: This is the child's only thread, and it has come from `fork`, not from a hook.
    unsafe { bytes::renew() };
    release();
}

extern "C" fn release() {
    if let Some((guards, mode)) = HELD.take().map(ManuallyDrop::into_inner) {
        drop(guards);
        Thread::with(|thread| thread.enter(mode));
    }
}
