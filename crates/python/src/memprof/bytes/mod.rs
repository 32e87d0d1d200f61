//! Counting the bytes that each thread asks for.
//!
//! Allocators call each other: NumPy's calls `malloc`, which calls `mmap`. The outermost hook counts,
//! and [`thread`] hides what happens inside it. A block goes into the [`books`], and its size to the
//! thread's [`meter`].

mod allocators;
pub(super) mod books;
mod errno;
pub(super) mod meter;
#[cfg_attr(not(native_hooks), path = "native/absent.rs")]
pub(super) mod native;
pub(crate) mod numpy;
mod pools;
pub(super) mod thread;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;

use self::thread::Thread;

static HAS_NATIVE_HOOKS: AtomicBool = AtomicBool::new(false);

/// Hooks Python's allocators and, if `native` and the platform allow, all others.
pub(super) fn start(py: Python<'_>, native: bool) {
    allocators::start(py);
    HAS_NATIVE_HOOKS.store(native && Thread::with(|thread| thread.hidden(native::start)), Relaxed);
}

/// Takes the hooks out, and says how another hook has disturbed them, if one has.
pub(super) fn stop(py: Python<'_>) -> Option<&'static str> {
    Thread::with(|thread| thread.hidden(native::stop));
    let disturbance = allocators::stop(py);
    numpy::stop(py);
    disturbance
}

pub(super) fn has_native_hooks() -> bool {
    HAS_NATIVE_HOOKS.load(Relaxed)
}

/// From here on, whatever is alive counts as being from before the start, and this thread as the
/// one that started.
pub(super) fn forget(py: Python<'_>) {
    Thread::with(|thread| {
        thread.hidden(|| {
            native::forget();
            books::clear(py);
            meter::reset_all(py, thread.meter(py));
        });
    });
}

/// Replaces all that allocators lock.
///
/// # Safety
///
/// As for [`Renewable::renew`](super::renewable::Renewable::renew).
#[cfg(unix)]
#[expect(unsafe_code, reason = "see there")]
pub(super) unsafe fn renew() {
    // SAFETY: As promised.
    unsafe {
        native::renew();
        books::renew();
    }
}
