//! Keeping `errno` as the real allocator left it, where C libraries' calls are hooked.

#![cfg_attr(native_hooks, expect(unsafe_code, reason = "libc gives `errno` as a pointer"))]

/// A lock may set `errno`, which the program is about to read.
#[cfg(native_hooks)]
#[inline(always)]
pub(super) fn keeping_errno<R>(action: impl FnOnce() -> R) -> R {
    // SAFETY: It is this thread's own.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: As above.
    let before = unsafe { errno.read() };
    let result = action();
    // SAFETY: As above.
    unsafe { errno.write(before) };
    result
}

#[cfg(not(native_hooks))]
#[inline(always)]
pub(super) fn keeping_errno<R>(action: impl FnOnce() -> R) -> R {
    action()
}
