//! The size of each live block, since `free` is not told it.

use std::sync::Mutex;

use pyo3::Python;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lock;
use crate::memprof::exclusive::Exclusive;

static ATTACHED: Exclusive<Sizes> = Exclusive::new(Sizes::new());
static SHARED: Mutex<Sizes> = Mutex::new(Sizes::new());

/// A table of blocks.
#[derive(Clone, Copy)]
pub(super) enum Blocks<'py> {
    /// For the allocators that run only in threads that are attached to the interpreter.
    Attached(Python<'py>),
    /// For those that any thread may call.
    Shared,
}

impl Blocks<'_> {
    #[inline]
    pub(super) fn insert(self, block: usize, size: usize) {
        self.with(|sizes| sizes.0.insert(block, size));
    }

    #[inline]
    pub(super) fn remove(self, block: usize) -> Option<usize> {
        self.with(|sizes| sizes.remove(block))
    }

    #[inline]
    fn with<R>(self, action: impl FnOnce(&mut Sizes) -> R) -> R {
        match self {
            Self::Attached(py) => ATTACHED.with(py, action),
            Self::Shared => action(&mut lock(&SHARED)),
        }
    }
}

/// A thread without the GIL may be adding a block at this moment. If the address goes to another
/// block before counting starts again, the release of that one is counted with the wrong size.
pub(super) fn forget_all(py: Python<'_>) {
    for blocks in [Blocks::Attached(py), Blocks::Shared] {
        blocks.with(|sizes| *sizes = Sizes::new());
    }
}

struct Sizes(FxHashMap<usize, usize>);

impl Sizes {
    /// A table for this many is not worth shrinking.
    const SMALL: usize = 1 << 16;

    const fn new() -> Self {
        Self(FxHashMap::with_hasher(FxBuildHasher))
    }

    #[inline]
    fn remove(&mut self, block: usize) -> Option<usize> {
        let size = self.0.remove(&block);
        if self.0.capacity() > Self::SMALL.max(16 * self.0.len()) {
            self.0.shrink_to(2 * self.0.len());
        }
        size
    }
}

/// A forked child allocates before any Python code runs, so it must not inherit a held lock.
#[cfg(unix)]
#[expect(unsafe_code, reason = "a fork handler has only the C library to work with")]
pub(super) fn guard_forks() {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;
    use std::sync::{MutexGuard, Once};

    thread_local! {
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Sizes>>>> = const { Cell::new(None) };
    }
    extern "C" fn hold() {
        HELD.set(Some(ManuallyDrop::new(lock(&SHARED))));
    }
    extern "C" fn release() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: The handlers live as long as the process, and touch only that one lock.
        unsafe { libc::pthread_atfork(Some(hold), Some(release), Some(release)) };
    });
}

#[cfg(not(unix))]
pub(super) fn guard_forks() {}
