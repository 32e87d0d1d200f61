//! A hook on Python's object allocator, which lists the young blocks: those allocated lately and
//! not yet freed. It is the only way to find an object that nothing refers to.

#![expect(unsafe_code, reason = "it wraps a C allocator")]

use std::ffi::c_void;
use std::{mem, ptr};

use pyo3::Python;
use pyo3::ffi::compat::PyThreadState_GetUnchecked;
use pyo3::ffi::{self, PyMemAllocatorDomain::PYMEM_DOMAIN_OBJ, PyMemAllocatorEx};
use rustc_hash::FxHashSet;

use super::block_table::{Block, BlockTable};
use crate::exclusive::Exclusive;

/// The bytes of a block in which an object's header can lie.
const HEAD_LEN: usize = 6 * size_of::<usize>();

static YOUNG: Exclusive<Option<Young>> = Exclusive::new(None);

#[derive(Default)]
struct Young {
    table: BlockTable,
    /// The former addresses of old blocks that have been resized.
    resized: FxHashSet<usize>,
    run: u16,
    /// The address of the state of the thread that checks.
    checker: usize,
}

/// The context of one installed hook. It is never freed: another hook may have been put on top.
struct Hook {
    below: PyMemAllocatorEx,
    thread: *mut ffi::PyThreadState,
}

/// Starts listing, or goes on with it. Returns false if the list had to start afresh, as it does
/// after `tracemalloc.stop()` has taken the hook out along with its own.
pub(super) fn listen(py: Python<'_>) -> bool {
    let was_listening = YOUNG.with(py, |young| young.is_some());
    if was_listening && hears_allocations(py) {
        return true;
    }
    // SAFETY: The thread is attached.
    let thread = unsafe { PyThreadState_GetUnchecked() };
    YOUNG.with(py, |young| *young = Some(Young { checker: thread.addr(), ..Young::default() }));
    if !hears_allocations(py) {
        let hook = Box::into_raw(Box::new(Hook { below: installed(py), thread }));
        let mut allocator = PyMemAllocatorEx {
            ctx: hook.cast(),
            malloc: Some(malloc),
            calloc: Some(calloc),
            realloc: Some(realloc),
            free: Some(free),
        };
        // SAFETY: The hook wraps the installed allocator, so earlier blocks can still be freed.
        unsafe { ffi::PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &mut allocator) };
    }
    false
}

/// Stops listing, and takes the hook out unless another is on top of it.
pub(super) fn stop(py: Python<'_>) {
    YOUNG.with(py, |young| *young = None);
    let top = installed(py);
    if top.free.is_some_and(|top| ptr::fn_addr_eq(top, free as extern "C" fn(_, _))) {
        // SAFETY: With our function comes our context, and what it wraps is a whole allocator.
        unsafe { ffi::PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &mut hook(top.ctx).below.clone()) };
    }
}

/// Sets the number that new blocks are marked with.
pub(super) fn set_run(py: Python<'_>, run: u16) {
    YOUNG.with(py, |young| young.iter_mut().for_each(|young| young.run = run));
}

pub(super) fn list(py: Python<'_>) -> Vec<Block> {
    YOUNG.with(py, |young| young.as_mut().map(|young| young.table.list()).unwrap_or_default())
}

/// Where the old blocks lay that have been resized since the last call.
pub(super) fn take_resized(py: Python<'_>) -> FxHashSet<usize> {
    YOUNG.with(py, |young| young.as_mut().map(|it| mem::take(&mut it.resized)).unwrap_or_default())
}

/// Forgets all blocks but these.
pub(super) fn keep_only(py: Python<'_>, blocks: &[Block]) {
    let mut table = BlockTable::default();
    blocks.iter().for_each(|&block| table.insert(block));
    YOUNG.with(py, |young| young.as_mut().map(|young| young.table = table));
}

fn installed(_: Python<'_>) -> PyMemAllocatorEx {
    // SAFETY: All zeros is a valid value, which the call overwrites.
    unsafe {
        let mut allocator = mem::zeroed();
        ffi::PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &mut allocator);
        allocator
    }
}

fn hears_allocations(py: Python<'_>) -> bool {
    // SAFETY: The thread is attached.
    let probe = unsafe { ffi::PyObject_Malloc(1) };
    let heard = YOUNG.with(py, |young| young.as_mut()?.table.remove(probe.addr())).is_some();
    // SAFETY: It came from that allocator.
    unsafe { ffi::PyObject_Free(probe) };
    heard
}

fn hook<'a>(context: *mut c_void) -> &'a Hook {
    // SAFETY: Python hands back the context that `listen` gave it.
    unsafe { &*context.cast::<Hook>() }
}

impl Hook {
    /// Gives the list and the calling thread, unless that is in another interpreter, which may have
    /// a GIL of its own.
    #[inline(always)]
    fn with_young<R>(&self, action: impl FnOnce(&mut Young, usize) -> R) -> Option<R> {
        // SAFETY: A caller of the object allocator is attached, and a null state is ruled out.
        let (py, thread) = unsafe {
            let thread = PyThreadState_GetUnchecked();
            let is_main = || ffi::PyInterpreterState_Get() == ffi::PyInterpreterState_Main();
            if thread != self.thread && (thread.is_null() || !is_main()) {
                return None;
            }
            (Python::assume_attached(), thread)
        };
        YOUNG.with(py, |young| young.as_mut().map(|young| action(young, thread.addr())))
    }

    #[inline(always)]
    fn note(&self, block: *mut c_void, size: usize) -> *mut c_void {
        if !block.is_null() {
            self.with_young(|young, thread| {
                let (address, is_foreign) = (block.expose_provenance(), thread != young.checker);
                young.table.insert(Block { address, size, run: young.run, is_foreign });
            });
        }
        block
    }
}

extern "C" fn malloc(context: *mut c_void, size: usize) -> *mut c_void {
    let hook = hook(context);
    let block = hook.below.malloc.map_or(ptr::null_mut(), |malloc| malloc(hook.below.ctx, size));
    // Clear a stale header, or a plain buffer could be taken for the object that the block held
    // before.
    // SAFETY: The block has `size` bytes.
    unsafe {
        match size {
            _ if block.is_null() => {}
            HEAD_LEN.. => block.cast::<u8>().write_bytes(0, HEAD_LEN),
            _ => block.cast::<u8>().write_bytes(0, size),
        }
    }
    hook.note(block, size)
}

extern "C" fn calloc(context: *mut c_void, count: usize, size: usize) -> *mut c_void {
    let hook = hook(context);
    let calloc = hook.below.calloc;
    let block = calloc.map_or(ptr::null_mut(), |calloc| calloc(hook.below.ctx, count, size));
    hook.note(block, count.saturating_mul(size))
}

extern "C" fn realloc(context: *mut c_void, old: *mut c_void, size: usize) -> *mut c_void {
    if old.is_null() {
        return malloc(context, size);
    }
    let hook = hook(context);
    let realloc = hook.below.realloc;
    let new = realloc.map_or(ptr::null_mut(), |realloc| realloc(hook.below.ctx, old, size));
    if !new.is_null() {
        hook.with_young(|young, _| {
            if let Some(block) = young.table.remove(old.addr()) {
                // A buffer that grows gains bytes that were never cleared: they are not looked at.
                let size = if block.size < HEAD_LEN { block.size.min(size) } else { size };
                young.table.insert(Block { address: new.expose_provenance(), size, ..block });
            } else {
                young.resized.insert(old.addr());
            }
        });
    }
    new
}

extern "C" fn free(context: *mut c_void, block: *mut c_void) {
    let hook = hook(context);
    hook.with_young(|young, _| young.table.remove(block.addr()));
    if let Some(free) = hook.below.free {
        free(hook.below.ctx, block);
    }
}
