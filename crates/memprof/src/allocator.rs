//! Counting what an interpreter that is written in Rust allocates.

#![expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::Change;

thread_local! {
    // Constant and without a destructor, so that it never allocates and outlives every other.
    static COUNTED: Cell<Change> = const { Cell::new(Change::NONE) };
}

/// An allocator that counts, for each thread, the bytes that are asked of `A`.
///
/// ```
/// use jitkit_memprof::{Change, CountingAllocator, drain_allocations};
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);
///
/// drain_allocations(|_| {});
/// let buffer = std::hint::black_box(vec![0u8; 1000]);
/// drain_allocations(|change| assert_eq!(change, Change::allocation(1000)));
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System>(A);

impl<A> CountingAllocator<A> {
    /// Wraps `allocator`.
    pub const fn new(allocator: A) -> Self {
        Self(allocator)
    }
}

/// Passes `report` what this thread has asked of a [`CountingAllocator`] since the last call.
///
/// What `report` itself allocates is not counted, so that is where to talk to the profiler.
#[inline]
pub fn drain_allocations<R>(report: impl FnOnce(Change) -> R) -> R {
    let result = report(COUNTED.take());
    COUNTED.set(Change::NONE);
    result
}

#[inline]
fn count(block: *mut u8, change: Change) -> *mut u8 {
    if !block.is_null() {
        COUNTED.set(COUNTED.get().then(change));
    }
    block
}

// SAFETY: Every call goes to `A` unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are passed on.
        count(unsafe { self.0.alloc(layout) }, Change::allocation(layout.size() as u64))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are passed on.
        count(unsafe { self.0.alloc_zeroed(layout) }, Change::allocation(layout.size() as u64))
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let change = Change::between(layout.size() as u64, size as u64);
        // SAFETY: The caller's promises are passed on.
        count(unsafe { self.0.realloc(block, layout, size) }, change)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(block, Change::release(layout.size() as u64));
        // SAFETY: The caller's promises are passed on.
        unsafe { self.0.dealloc(block, layout) }
    }
}
