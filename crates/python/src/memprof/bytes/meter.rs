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
            allocated: Cell::new(0),
            freed: Cell::new(0),
            peak: Cell::new(0),
            is_muted: Cell::new(false),
            latest: Cell::new(0),
            peak_before_latest: Cell::new(0),
        }
    };
}

pub(in crate::memprof) struct Meter {
    // Apart, and not as a `Change`, so that an allocation writes only what it alters.
    allocated: Cell<u64>,
    freed: Cell<u64>,
    peak: Cell<u64>,
    /// Set while an allocator runs, which may call another; and during the work of other tools.
    is_muted: Cell<bool>,
    /// The block that was allocated last, if nothing has happened since.
    latest: Cell<usize>,
    peak_before_latest: Cell<u64>,
}

impl Meter {
    #[inline(always)]
    #[expect(unsafe_code, reason = "the compiler looks a thread-local up again after every call")]
    pub(in crate::memprof) fn with<R>(action: impl FnOnce(&Self) -> R) -> R {
        let meter = std::hint::black_box(METER.with(std::ptr::from_ref));
        // SAFETY: It has no destructor, so it is valid for as long as this thread runs.
        action(unsafe { &*meter })
    }

    /// Unique among the threads that are alive.
    pub(in crate::memprof) fn thread(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline]
    pub(in crate::memprof) fn take(&self) -> Change {
        self.poll_arrow();
        self.latest.set(0);
        Change::new(self.allocated.take(), self.freed.take(), self.peak.take())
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
        if self.latest.get() == block
            && let Some(size) = Blocks::Attached(py).remove(block)
        {
            self.allocated.update(|it| it.wrapping_sub(size as u64));
            self.peak.set(self.peak_before_latest.get());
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
            self.peak_before_latest.set(self.peak.get());
            self.count(0, size as u64);
            self.latest.set(block.addr());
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
                let (old, new) = (old_size.unwrap_or(0) as u64, size as u64);
                self.count(old.saturating_sub(new), new.saturating_sub(old));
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
            self.count(size as u64, 0);
        }
        self.muted(release);
    }

    /// Counts a release, and then an allocation.
    #[inline]
    fn count(&self, freed: u64, allocated: u64) {
        self.freed.update(|it| it.wrapping_add(freed));
        if allocated != 0 {
            self.allocated.update(|it| it.wrapping_add(allocated));
            self.peak.update(|it| it.max(self.allocated.get().saturating_sub(self.freed.get())));
        }
        self.latest.set(0);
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
        // Their order is not known. This one claims no peak that may not have been.
        if let Some((freed, allocated)) = arrow::poll() {
            self.count(freed, allocated);
        }
    }
}
