//! Counting what native libraries allocate, on Linux with glibc.
//!
//! A library calls `malloc` or `mmap` through a slot that the loader has filled in. [`slots`] points
//! those at our hooks, in every loaded [`objects`], and [`lookup`] does so for later ones.
//!
//! - [`heaps`] has the hooks of all functions that are like `malloc`;
//! - [`bundled`] finds such functions in a library that brings its own allocator;
//! - [`mappings`] has the hooks of `mmap` and its kin, and [`pages`] counts what is touched there;
//! - [`declared`] has what libraries tell tracemalloc.

#![expect(unsafe_code, reason = "it stands between libraries and their allocators")]

mod bundled;
mod declared;
mod heaps;
mod hook;
mod lookup;
mod mappings;
mod objects;
mod pages;
mod slots;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(in crate::memprof) use self::pages::{at_event, count_touched_pages};

/// A library may have kept a hook's address, so a hook can be called at any time.
static IS_ON: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Returns whether libraries are hooked.
pub(super) fn start() -> bool {
    IS_ON.store(true, Relaxed);
    slots::install();
    true
}

pub(super) fn stop() {
    IS_ON.store(false, Relaxed);
    slots::remove();
}

pub(super) fn forget() {
    pages::forget();
    declared::forget();
}

/// Keeps other threads from hooking libraries, and so out of the loader's list.
pub(in crate::memprof) fn hold() -> impl Sized {
    slots::hold()
}

/// # Safety
///
/// The process has just been forked.
pub(super) unsafe fn renew() {
    // SAFETY: As promised.
    unsafe {
        pages::renew();
        declared::renew();
    }
}

/// Whether Python has ever run on this thread. One that a library started for itself is a worker.
fn is_a_python_thread() -> bool {
    // SAFETY: It needs no GIL, and gives null once the interpreter has ended.
    unsafe { !pyo3::ffi::PyGILState_GetThisThreadState().is_null() }
}
