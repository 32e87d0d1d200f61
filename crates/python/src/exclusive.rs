//! State for one thread at a time, at no cost where the GIL already sees to that.

#![cfg_attr(not(Py_GIL_DISABLED), expect(unsafe_code, reason = "the GIL stands in for a lock"))]

use pyo3::Python;

/// The closure that is given the state must not call Python, which could let another thread run.
pub(crate) struct Exclusive<T>(
    #[cfg(not(Py_GIL_DISABLED))] std::cell::RefCell<T>,
    #[cfg(Py_GIL_DISABLED)] std::sync::Mutex<T>,
);

// SAFETY: The cell, and its flag, are touched only by the thread that holds the GIL.
#[cfg(not(Py_GIL_DISABLED))]
unsafe impl<T: Send> Sync for Exclusive<T> {}

#[cfg(not(Py_GIL_DISABLED))]
impl<T> Exclusive<T> {
    pub(crate) const fn new(state: T) -> Self {
        Self(std::cell::RefCell::new(state))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, _: Python<'_>, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut self.0.borrow_mut())
    }
}

#[cfg(Py_GIL_DISABLED)]
impl<T> Exclusive<T> {
    pub(crate) const fn new(state: T) -> Self {
        Self(std::sync::Mutex::new(state))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, _: Python<'_>, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut crate::lock(&self.0))
    }
}
