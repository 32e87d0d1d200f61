//! What this thread has allocated since its last event.

use std::cell::Cell;

use jitkit_memprof::Change;
use pyo3::Python;

use super::arrow;
use super::blocks::Blocks;

thread_local! {
    // Constant and without a destructor, since allocators run until a thread's very end.
    static METER: Meter = const {
        Meter {
            change: Cell::new(Change::NONE),
            is_muted: Cell::new(false),
            latest: Cell::new((0, Change::NONE)),
        }
    };
}

pub(in crate::memprof) struct Meter {
    change: Cell<Change>,
    /// Set while an allocator runs, which may call another; and during the work of other tools.
    is_muted: Cell<bool>,
    /// The block that was allocated last, if nothing has happened since, and the change before it.
    latest: Cell<(usize, Change)>,
}

impl Meter {
    #[inline]
    pub(in crate::memprof) fn with<R>(action: impl FnOnce(&Self) -> R) -> R {
        METER.with(action)
    }

    /// Unique among the threads that are alive.
    pub(in crate::memprof) fn thread(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline]
    pub(in crate::memprof) fn take(&self) -> Change {
        self.poll_arrow();
        self.latest.take();
        self.change.take()
    }

    /// Counts nothing while `action` runs.
    #[inline]
    pub(in crate::memprof) fn muted<R>(&self, action: impl FnOnce() -> R) -> R {
        let was_muted = self.is_muted.replace(true);
        let result = action();
        self.is_muted.set(was_muted);
        result
    }

    /// Takes back the allocation of `block`, which the interpreter has just made only to report an
    /// event. It may have come from a free list instead, and then there is nothing to do.
    #[inline]
    pub(in crate::memprof) fn disown(&self, py: Python<'_>, block: usize) {
        let (latest, before) = self.latest.get();
        if latest == block {
            self.change.set(before);
            Blocks::Attached(py).remove(block);
        }
    }

    /// Runs `allocate`, which returns a block of `size` bytes or null.
    #[inline]
    pub(super) fn allocate<T>(
        &self,
        blocks: Blocks<'_>,
        size: usize,
        allocate: impl FnOnce() -> *mut T,
    ) -> *mut T {
        let block = self.muted(allocate);
        if !block.is_null() && !self.is_muted.get() {
            self.poll_arrow_if(blocks);
            blocks.insert(block.addr(), size);
            let before = self.change.get();
            self.change.set(before.then(Change::allocation(size as u64)));
            self.latest.set((block.addr(), before));
        }
        block
    }

    /// Runs `resize`, which returns a block of `size` bytes in place of `old`, or null.
    #[inline]
    pub(super) fn resize<T>(
        &self,
        blocks: Blocks<'_>,
        old: *mut T,
        size: usize,
        resize: impl FnOnce() -> *mut T,
    ) -> *mut T {
        // Removed first, since another thread may be given the address as soon as it is free.
        let old_size = blocks.remove(old.addr());
        let block = self.muted(resize);
        match (block.is_null(), old_size) {
            (true, Some(old_size)) => blocks.insert(old.addr(), old_size),
            (false, _) if !self.is_muted.get() => {
                blocks.insert(block.addr(), size);
                self.count(Change::between(old_size.unwrap_or(0) as u64, size as u64));
            }
            _ => {}
        }
        block
    }

    /// Runs `release` on `block`. If its allocation was not seen, `stated_size` is counted.
    #[inline]
    pub(super) fn release<T>(
        &self,
        blocks: Blocks<'_>,
        block: *mut T,
        stated_size: usize,
        release: impl FnOnce(),
    ) {
        let size = blocks.remove(block.addr()).unwrap_or(stated_size);
        if !self.is_muted.get() {
            self.poll_arrow_if(blocks);
            self.count(Change::release(size as u64));
        }
        self.muted(release);
    }

    #[inline]
    fn count(&self, change: Change) {
        self.change.set(self.change.get().then(change));
        self.latest.take();
    }

    /// PyArrow makes an object right after it has allocated a buffer, and frees one right after it
    /// has released it. Looking then finds the right thread, and a buffer that lives within a line.
    #[inline]
    fn poll_arrow_if(&self, blocks: Blocks<'_>) {
        if matches!(blocks, Blocks::Attached(_)) {
            self.poll_arrow();
        }
    }

    #[inline]
    fn poll_arrow(&self) {
        if let Some(change) = arrow::poll() {
            self.count(change);
        }
    }
}
