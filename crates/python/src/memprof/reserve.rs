//! Memory put aside for when the program has used up its limit.
//!
//! Python then raises `MemoryError`, but Rust would abort.

#![expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::AcqRel;

use pyo3::prelude::*;

use super::bytes::thread::Thread;

/// The pieces are never touched, so they cost address space alone.
const PIECE: Layout = Layout::new::<[u8; 2 << 20]>();
/// The largest request that the reserve is spent on. Inside an allocator's hook, a larger one is a
/// hash table's growth, which may fail without harm and would use up the reserve.
const MAX_RESCUED: usize = 64 << 10;

static PIECES: [AtomicPtr<u8>; 8] = [const { AtomicPtr::new(null_mut()) }; 8];

thread_local! {
    static RESCUES_ANY_SIZE: Cell<bool> = const { Cell::new(false) };
}

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

/// Puts the reserve aside.
#[pyfunction]
pub(crate) fn memprof_fill_reserve() {
    for piece in &PIECES {
        // SAFETY: The layout is not empty.
        give_back(piece.swap(unsafe { System.alloc(PIECE) }, AcqRel));
    }
}

/// Gives it all up, so that Python has room to make the report.
#[pyfunction]
pub(crate) fn memprof_spend_reserve() {
    while spend_a_piece() {}
}

/// Lifts [`MAX_RESCUED`] for this thread, which would abort on any failed allocation.
pub(super) fn rescue_any_size_on_this_thread() {
    RESCUES_ANY_SIZE.set(true);
}

/// Whether there is room for work that could wait.
pub(super) fn has_room() -> bool {
    // SAFETY: The layout is not empty.
    give_back(std::hint::black_box(unsafe { System.alloc(PIECE) }))
}

fn spend_a_piece() -> bool {
    PIECES.iter().any(|piece| give_back(piece.swap(null_mut(), AcqRel)))
}

fn give_back(piece: *mut u8) -> bool {
    if !piece.is_null() {
        // SAFETY: It was allocated so, and has been taken out of its slot.
        Thread::with(|thread| thread.hidden(|| unsafe { System.dealloc(piece, PIECE) }));
    }
    !piece.is_null()
}

struct WithReserve;

#[inline]
fn rescued(size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    loop {
        let block = attempt();
        if !block.is_null() || (size > MAX_RESCUED && !RESCUES_ANY_SIZE.get()) || !spend_a_piece() {
            return block;
        }
    }
}

// SAFETY: Every call goes to `System` unchanged. One that has failed has done nothing.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are passed on.
        rescued(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: As above.
        rescued(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: As above.
        rescued(size, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: As above.
        unsafe { System.dealloc(block, layout) }
    }
}
