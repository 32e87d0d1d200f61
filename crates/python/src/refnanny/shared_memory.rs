//! Memory that forked children share with their parent. Unlike a pipe or a file, it survives a
//! child that closes every descriptor, and needs no flush before `_exit`.

#![cfg_attr(unix, expect(unsafe_code, reason = "it maps memory"))]

use std::sync::atomic::AtomicU64;

/// That many zeros, for the rest of the process. A page takes memory only once it is used.
#[cfg(unix)]
pub(super) fn words(len: usize) -> Option<&'static [AtomicU64]> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
    // SAFETY: A new anonymous mapping is aligned, zeroed and never unmapped, and every process
    // reaches it through atomics alone.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), len * 8, access, flags, -1, 0);
        (start != libc::MAP_FAILED).then(|| std::slice::from_raw_parts(start.cast(), len))
    }
}

/// There is no `fork` here.
#[cfg(not(unix))]
pub(super) fn words(_: usize) -> Option<&'static [AtomicU64]> {
    None
}
