//! The size of a small object from before the start, which the header of its pool states.
//!
//! The arena allocator is hooked, to learn when a pool is gone. That allocator also supplies the
//! interpreter's frame stack, which therefore counts as blocks and not as mappings to watch.
//!
//! The header's layout is no promise, and pymalloc may not be in use at all, so it is tried out first.

#![expect(unsafe_code, reason = "it reads the allocator's own memory")]

use std::ffi::c_void;
use std::ptr::{fn_addr_eq, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi::{self, PyObjectArenaAllocator};
use pyo3::prelude::*;

use super::books::Books;
use super::thread::{SizeSource, Thread};

const POOL: usize = 16 << 10;
/// Where a pool's header has the number of its size class.
const SIZE_CLASS: usize = 36;
const SIZE_STEP: usize = 16;

type Allocate = extern "C" fn(*mut c_void, usize) -> *mut c_void;
type Free = extern "C" fn(*mut c_void, *mut c_void, usize);

static ORIGINAL: OnceLock<(Allocate, Free)> = OnceLock::new();
static CAN_READ: AtomicBool = AtomicBool::new(false);

/// Whether a block of Python's may be in a pool. Those of the raw allocator never are.
#[derive(Clone, Copy)]
pub(super) struct Pooled(pub(super) bool);

impl SizeSource for Pooled {
    fn size(self, _: usize) -> Option<usize> {
        None
    }

    fn size_if_pooled(self, address: usize) -> usize {
        // SAFETY: The raw allocator had no part in the block, so it was in a pool. No arena was
        // freed, so that pool is still there.
        if self.0 && CAN_READ.load(Relaxed) { unsafe { stated_size(address) } } else { 0 }
    }
}

unsafe fn stated_size(address: usize) -> usize {
    // SAFETY: The caller passes an address in an arena, which is made of whole pools.
    let class =
        unsafe { with_exposed_provenance::<u32>(address / POOL * POOL + SIZE_CLASS).read() };
    (class as usize + 1) * SIZE_STEP
}

/// Python's three allocators must be hooked already.
pub(super) fn start(py: Python<'_>) {
    let current = arenas(py);
    let Some(functions @ (_, free)) = current.alloc.zip(current.free) else { return };
    // Hook only the allocator that we saw first. One that has replaced it since might call our
    // hook, which would then call itself.
    if fn_addr_eq(free, ORIGINAL.get_or_init(|| functions).1) {
        set_arenas(
            py,
            PyObjectArenaAllocator {
                alloc: Some(allocate_arena),
                free: Some(free_arena),
                ..current
            },
        );
        CAN_READ.store([48, 240, 496].into_iter().all(|size| is_stated(py, size)), Relaxed);
    }
}

pub(super) fn stop(py: Python<'_>) {
    CAN_READ.store(false, Relaxed);
    let current = arenas(py);
    if current.free.is_some_and(|free| fn_addr_eq(free, free_arena as Free)) {
        let (alloc, free) = ORIGINAL.get().copied().unzip();
        set_arenas(py, PyObjectArenaAllocator { alloc, free, ..current });
    }
}

fn is_stated(py: Python<'_>, size: usize) -> bool {
    // The variable's other values put objects where there may be nothing to read.
    let chosen = std::env::var_os("PYTHONMALLOC").unwrap_or_default();
    if !["", "default", "pymalloc"].iter().any(|name| chosen == *name)
        || cfg!(Py_GIL_DISABLED)
        || !has_pymalloc(py)
    {
        return false;
    }
    // SAFETY: The thread is attached, and the block is in an arena.
    unsafe {
        let block = ffi::PyObject_Malloc(size);
        let is_stated = !block.is_null() && stated_size(block.expose_provenance()) == size;
        ffi::PyObject_Free(block);
        is_stated
    }
}

/// Without pymalloc, `sys.getallocatedblocks()` is 0.
fn has_pymalloc(py: Python<'_>) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    let count = || py.import("sys")?.call_method0("getallocatedblocks")?.is_truthy();
    *ANSWER.get_or_init(|| count().unwrap_or(false))
}

extern "C" fn free_arena(context: *mut c_void, arena: *mut c_void, size: usize) {
    let free = || _ = ORIGINAL.get().inspect(|(_, free)| free(context, arena, size));
    Thread::with(|thread| thread.call(Books::Shared).release(arena.addr(), |_| None, free));
}

extern "C" fn allocate_arena(context: *mut c_void, size: usize) -> *mut c_void {
    let allocate = || ORIGINAL.get().map_or(0, |(real, _)| real(context, size).expose_provenance());
    with_exposed_provenance_mut(Thread::with(|thread| {
        thread.call(Books::Shared).allocate(size, allocate)
    }))
}

fn arenas(_: Python<'_>) -> PyObjectArenaAllocator {
    let mut current = std::mem::MaybeUninit::uninit();
    // SAFETY: It fills in every field.
    unsafe {
        ffi::PyObject_GetArenaAllocator(current.as_mut_ptr());
        current.assume_init()
    }
}

fn set_arenas(_: Python<'_>, mut arenas: PyObjectArenaAllocator) {
    // SAFETY: The old and the new allocator end in the same one.
    unsafe { ffi::PyObject_SetArenaAllocator(&raw mut arenas) };
}
