//! State that a forked child throws away, since a thread that it has lost may have held its lock.

#![expect(unsafe_code, reason = "a lock that is held for ever can only be overwritten")]

use std::cell::UnsafeCell;
use std::ops::Deref;

pub(super) struct Renewable<T>(UnsafeCell<T>);

// SAFETY: It is written only while the process has one thread, which has no reference in use.
unsafe impl<T: Sync> Sync for Renewable<T> {}

impl<T> Renewable<T> {
    pub(super) const fn new(state: T) -> Self {
        Self(UnsafeCell::new(state))
    }

    #[inline(always)]
    pub(super) const fn get(&self) -> &T {
        // SAFETY: As above.
        unsafe { &*self.0.get() }
    }

    /// Leaks the old state, which may be half changed.
    ///
    /// # Safety
    ///
    /// The process has just been forked, and this thread is not using the state.
    #[cfg(unix)]
    pub(super) unsafe fn renew(&self, state: T) {
        // SAFETY: As promised.
        unsafe { self.0.get().write(state) };
    }
}

impl<T> Deref for Renewable<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.get()
    }
}
