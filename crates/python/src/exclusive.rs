//! State for one thread at a time, at next to no cost where the GIL already sees to that.
//!
//! The closure that is given the state must not call Python, which could let another thread run.

#[cfg(Py_GIL_DISABLED)]
pub(crate) use under_a_lock::Exclusive;
#[cfg(not(Py_GIL_DISABLED))]
pub(crate) use under_the_gil::Exclusive;

#[cfg(not(Py_GIL_DISABLED))]
#[expect(unsafe_code, reason = "the GIL stands in for a lock")]
mod under_the_gil {
    use std::cell::UnsafeCell;
    use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
    use std::sync::atomic::{AtomicBool, compiler_fence};
    use std::thread;

    use pyo3::Python;

    /// A *visitor* is a thread without the GIL. It and the GIL's holder each set their own flag and
    /// then read the other's, as in Dekker's algorithm. That needs a memory fence on both sides.
    /// The visitor forces both with `membarrier`, so the holder's path has none.
    pub(crate) struct Exclusive<T> {
        is_in_use: AtomicBool,
        is_visited: AtomicBool,
        state: UnsafeCell<T>,
    }

    // SAFETY: The GIL and the two flags let one thread at a time reach the state.
    unsafe impl<T: Send> Sync for Exclusive<T> {}

    struct Raised<'a>(&'a AtomicBool);

    impl Drop for Raised<'_> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.store(false, Release);
        }
    }

    impl<T> Exclusive<T> {
        pub(crate) const fn new(state: T) -> Self {
            let [is_in_use, is_visited] = [const { AtomicBool::new(false) }; 2];
            Self { is_in_use, is_visited, state: UnsafeCell::new(state) }
        }

        #[inline(always)]
        pub(crate) fn with<R>(&self, _: Python<'_>, action: impl FnOnce(&mut T) -> R) -> R {
            assert!(!self.is_in_use.load(Relaxed), "the state is borrowed already");
            let _raised = Raised(&self.is_in_use);
            if !self.enter() {
                self.wait_for_the_visitor();
            }
            // SAFETY: This thread has the GIL, and a visitor now sees its flag.
            action(unsafe { &mut *self.state.get() })
        }

        /// Gives the state to a thread that does not hold the GIL and cannot wait for it, since
        /// native code may hold it for minutes.
        pub(crate) fn visit<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
            while self.is_visited.swap(true, SeqCst) {
                thread::yield_now();
            }
            let _raised = Raised(&self.is_visited);
            fence_every_thread();
            while self.is_in_use.load(Acquire) {
                thread::yield_now();
            }
            // SAFETY: The GIL's holder is outside, and now sees this thread's flag.
            action(unsafe { &mut *self.state.get() })
        }

        #[inline(always)]
        fn enter(&self) -> bool {
            self.is_in_use.store(true, Relaxed);
            compiler_fence(SeqCst);
            !self.is_visited.load(Acquire)
        }

        #[cold]
        fn wait_for_the_visitor(&self) {
            while !self.enter() {
                self.is_in_use.store(false, Release);
                while self.is_visited.load(Relaxed) {
                    thread::yield_now();
                }
            }
        }
    }

    fn fence_every_thread() {
        #[cfg(target_os = "linux")]
        {
            const REGISTER_AND_FENCE: [libc::c_int; 2] = [
                libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED,
                libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED,
            ];
            // SAFETY: It takes no pointers.
            let succeeds =
                |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0) } == 0;
            if REGISTER_AND_FENCE.into_iter().all(succeeds) {
                return;
            }
        }
        // Without `membarrier`, wait until every processor has surely drained its store buffer.
        thread::sleep(std::time::Duration::from_millis(1));
    }
}

#[cfg(Py_GIL_DISABLED)]
mod under_a_lock {
    use std::sync::Mutex;

    use pyo3::Python;

    pub(crate) struct Exclusive<T>(Mutex<T>);

    impl<T> Exclusive<T> {
        pub(crate) const fn new(state: T) -> Self {
            Self(Mutex::new(state))
        }

        #[inline(always)]
        pub(crate) fn with<R>(&self, _: Python<'_>, action: impl FnOnce(&mut T) -> R) -> R {
            self.visit(action)
        }

        #[inline(always)]
        pub(crate) fn visit<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
            action(&mut crate::lock(&self.0))
        }
    }
}

impl<T> Exclusive<T> {
    /// Calls `with` if the caller holds the GIL, as `py` shows, and `visit` otherwise.
    pub(crate) fn reach<R>(
        &self,
        py: Option<pyo3::Python<'_>>,
        action: impl FnOnce(&mut T) -> R,
    ) -> R {
        match py {
            Some(py) => self.with(py, action),
            None => self.visit(action),
        }
    }
}
