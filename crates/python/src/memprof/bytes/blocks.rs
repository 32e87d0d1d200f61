//! The size of each live block, since `free` is not told it.

use std::sync::Mutex;

use pyo3::Python;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::exclusive::Exclusive;
use crate::lock;

static ATTACHED: Exclusive<(Recent, Sizes)> = Exclusive::new((Recent([0; SLOTS]), Sizes::new()));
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
    #[inline(always)]
    pub(super) fn insert(self, block: usize, size: usize) {
        match self {
            Self::Attached(py) => ATTACHED.with(py, |(recent, sizes)| {
                if let Some((block, size)) = recent.insert(block, size) {
                    sizes.insert(block, size);
                }
            }),
            Self::Shared => lock(&SHARED).insert(block, size),
        }
    }

    #[inline(always)]
    pub(super) fn remove(self, block: usize) -> Option<usize> {
        match self {
            Self::Attached(py) => ATTACHED
                .with(py, |(recent, sizes)| recent.remove(block).or_else(|| sizes.remove(block))),
            Self::Shared => lock(&SHARED).remove(block),
        }
    }
}

/// A thread without the GIL may be adding a block at this moment. If the address goes to another
/// block before counting starts again, the release of that one is counted with the wrong size.
pub(super) fn forget_all(py: Python<'_>) {
    ATTACHED.with(py, |(recent, sizes)| {
        recent.0.fill(0);
        *sizes = Sizes::new();
    });
    *lock(&SHARED) = Sizes::new();
}

const SLOTS: usize = 1 << 16;
const SIZE_BITS: u32 = 16;

/// Small blocks, each in the one slot that its address gives it, with its size in the low bits.
///
/// Most objects die young and lie side by side, so most never reach the hash table.
struct Recent([u64; SLOTS]);

impl Recent {
    /// Returns the block that has no room here: this one, or the one that had its slot.
    #[inline(always)]
    fn insert(&mut self, block: usize, size: usize) -> Option<(usize, usize)> {
        if size >> SIZE_BITS != 0 || block as u64 >> (64 - SIZE_BITS) != 0 {
            return Some((block, size));
        }
        let entry = (block as u64) << SIZE_BITS | size as u64;
        let (other, size) = Self::unpack(std::mem::replace(self.slot(block), entry));
        (other != 0 && other != block).then_some((other, size))
    }

    #[inline(always)]
    fn remove(&mut self, block: usize) -> Option<usize> {
        let slot = self.slot(block);
        (Self::unpack(*slot).0 == block).then(|| Self::unpack(std::mem::take(slot)).1)
    }

    #[inline(always)]
    fn slot(&mut self, block: usize) -> &mut u64 {
        &mut self.0[(block >> 4) % SLOTS]
    }

    #[inline(always)]
    fn unpack(entry: u64) -> (usize, usize) {
        ((entry >> SIZE_BITS) as usize, (entry % (1 << SIZE_BITS)) as usize)
    }
}

struct Sizes(FxHashMap<usize, usize>);

impl Sizes {
    /// A table for this many is not worth shrinking.
    const SMALL: usize = 1 << 16;

    const fn new() -> Self {
        Self(FxHashMap::with_hasher(FxBuildHasher))
    }

    fn insert(&mut self, block: usize, size: usize) {
        self.0.insert(block, size);
    }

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
