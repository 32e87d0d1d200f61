//! The hooks of `mmap`, `munmap`, `mremap` and `madvise`.
//!
//! Each holds the lock of [`pages`] across its call, so that another thread cannot map the same
//! addresses before their old record is removed. Our own imports are never hooked.

use std::ffi::{CStr, c_int, c_void};

use libc::{MAP_FAILED, off_t};

use super::hook::{self, Find, Hook};
use super::is_on;
use super::pages::{self, Kind, Space};
use crate::memprof::bytes::errno::keeping_errno;
use crate::memprof::bytes::thread::Thread;

pub(super) const NAMES: [&CStr; 5] = [c"mmap", c"mmap64", c"munmap", c"mremap", c"madvise"];

pub(super) fn hooks(find: Find) -> Vec<(&'static CStr, Hook)> {
    let ours = [mmap as *const (), mmap as _, munmap as _, mremap as _, madvise as _];
    hook::named(find, NAMES.into_iter().zip(ours))
}

/// Runs `before`, the real function and `after`, or only the real function if nothing is counted.
fn around<R: Copy>(
    before: impl FnOnce(&mut Space, &Thread),
    real: impl FnOnce() -> R,
    after: impl FnOnce(&mut Space, &Thread, R),
) -> R {
    Thread::with(|thread| {
        if !is_on() || thread.is_hidden() {
            return real();
        }
        thread.hidden(|| {
            let mut space = keeping_errno(pages::hold);
            keeping_errno(|| before(&mut space, thread));
            let result = real();
            keeping_errno(move || after(&mut space, thread, result));
            result
        })
    })
}

unsafe extern "C" fn mmap(
    start: *mut c_void,
    size: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: off_t,
) -> *mut c_void {
    let kind = match (flags & libc::MAP_ANONYMOUS, access) {
        (0, _) => Kind::File,
        (_, libc::PROT_NONE) => Kind::Reserved,
        _ => Kind::Open,
    };
    around(
        |space, thread| {
            if flags & libc::MAP_FIXED != 0 {
                space.before_release(thread, pages::range(start, size));
            }
        },
        // SAFETY: The caller's promises are passed on.
        || unsafe { libc::mmap(start, size, access, flags, file, offset) },
        |space, thread, start| {
            if start != MAP_FAILED {
                space.map(thread, pages::range(start, size), kind);
            }
        },
    )
}

unsafe extern "C" fn munmap(start: *mut c_void, size: usize) -> c_int {
    let range = || pages::range(start, size);
    around(
        |space, thread| {
            space.adopt(range());
            space.before_release(thread, range());
        },
        // SAFETY: The caller's promises are passed on.
        || unsafe { libc::munmap(start, size) },
        |space, thread, status| {
            if status == 0 {
                space.unmap(thread, range());
            }
        },
    )
}

/// The real one is variadic, which makes no difference to words on these platforms.
unsafe extern "C" fn mremap(
    old: *mut c_void,
    old_size: usize,
    size: usize,
    flags: c_int,
    wanted: *mut c_void,
) -> *mut c_void {
    let range = || pages::range(old, old_size);
    around(
        |space, thread| {
            space.adopt(range());
            space.before_release(thread, range());
        },
        // SAFETY: The caller's promises are passed on.
        || unsafe { libc::mremap(old, old_size, size, flags, wanted) },
        |space, thread, start| {
            if start != MAP_FAILED {
                space.remap(thread, range(), pages::range(start, size));
            }
        },
    )
}

unsafe extern "C" fn madvise(start: *mut c_void, size: usize, advice: c_int) -> c_int {
    // SAFETY: The caller's promises are passed on.
    let real = || unsafe { libc::madvise(start, size, advice) };
    // After `MADV_FREE` the pages stay until the kernel needs them.
    if ![libc::MADV_DONTNEED, libc::MADV_REMOVE].contains(&advice) {
        return real();
    }
    let range = || pages::range(start, size);
    around(
        |space, thread| space.before_release(thread, range()),
        real,
        |space, thread, _| space.release_what_is_gone(thread, range()),
    )
}
