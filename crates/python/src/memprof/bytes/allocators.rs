//! Hooks around Python's three allocators.
//!
//! Hooks form a chain, and only the top one can be taken out. If tracemalloc has put its own above
//! ours, ours stays and passes everything through.

#![expect(unsafe_code, reason = "allocators deal in raw memory")]

use std::ffi::c_void;
use std::ptr::{fn_addr_eq, null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use pyo3::ffi::PyMemAllocatorDomain::{PYMEM_DOMAIN_MEM, PYMEM_DOMAIN_OBJ, PYMEM_DOMAIN_RAW};
use pyo3::ffi::{self, PyMemAllocatorDomain, PyMemAllocatorEx};
use pyo3::prelude::*;

use super::books::Books;
use super::pools::{self, Pooled};
use super::thread::Thread;

const RAW: usize = 0;
const DOMAINS: [PyMemAllocatorDomain; 3] = [PYMEM_DOMAIN_RAW, PYMEM_DOMAIN_MEM, PYMEM_DOMAIN_OBJ];
/// `calloc(0, PROBE)` is sent down the chain, to learn whether our hook is in it.
const PROBE: usize = 0x6a69_746b;

/// For each domain, the allocator that our hook passes calls on to. They are leaked, since a thread
/// without the GIL may be in a hook at any time.
static NEXT: [AtomicPtr<PyMemAllocatorEx>; 3] = [const { AtomicPtr::new(null_mut()) }; 3];
/// The interpreter that is profiled; null while nothing is counted.
static INTERPRETER: AtomicPtr<ffi::PyInterpreterState> = AtomicPtr::new(null_mut());
static PROBE_ARRIVED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

pub(super) fn start(py: Python<'_>) {
    Hook::<0>::install(py);
    Hook::<1>::install(py);
    Hook::<2>::install(py);
    pools::start(py);
    // SAFETY: The thread is attached.
    INTERPRETER.store(unsafe { ffi::PyInterpreterState_Get() }, Relaxed);
}

pub(super) fn stop(py: Python<'_>) -> Option<&'static str> {
    if INTERPRETER.swap(null_mut(), Relaxed).is_null() {
        return None;
    }
    pools::stop(py);
    [Hook::<0>::remove(py), Hook::<1>::remove(py), Hook::<2>::remove(py)].into_iter().max()?
}

struct Hook<const DOMAIN: usize>;

impl<const DOMAIN: usize> Hook<DOMAIN> {
    fn install(py: Python<'_>) {
        if Self::is_in_the_chain(py) {
            return;
        }
        let top = Self::top(py);
        if Self::next().is_none_or(|next| !is_same(next, &top)) {
            NEXT[DOMAIN].store(Box::leak(Box::new(top)), Release);
        }
        // Setting an allocator is not atomic. With its context unchanged, a thread that reads half
        // of each still makes a valid call.
        let ours = PyMemAllocatorEx {
            ctx: top.ctx,
            malloc: Some(Self::malloc),
            calloc: Some(Self::calloc),
            realloc: Some(Self::realloc),
            free: Some(Self::free),
        };
        Self::set_top(py, ours);
    }

    fn remove(py: Python<'_>) -> Option<&'static str> {
        let ours: extern "C" fn(_, _) -> _ = Self::malloc;
        if Self::top(py).malloc.is_some_and(|top| fn_addr_eq(top, ours)) {
            Self::set_top(py, *Self::next()?);
            return None;
        }
        Some(if Self::is_in_the_chain(py) { "above" } else { "removed" })
    }

    fn top(_: Python<'_>) -> PyMemAllocatorEx {
        let mut top = std::mem::MaybeUninit::uninit();
        // SAFETY: It fills in every field.
        unsafe {
            ffi::PyMem_GetAllocator(DOMAINS[DOMAIN], top.as_mut_ptr());
            top.assume_init()
        }
    }

    fn set_top(_: Python<'_>, mut top: PyMemAllocatorEx) {
        // SAFETY: The old and the new allocator end in the same one, so each frees the other's blocks.
        unsafe { ffi::PyMem_SetAllocator(DOMAINS[DOMAIN], &raw mut top) };
    }

    fn is_in_the_chain(py: Python<'_>) -> bool {
        let top = Self::top(py);
        PROBE_ARRIVED[DOMAIN].store(false, Relaxed);
        if let (Some(calloc), Some(free)) = (top.calloc, top.free) {
            free(top.ctx, calloc(top.ctx, 0, PROBE));
        }
        PROBE_ARRIVED[DOMAIN].load(Relaxed)
    }

    #[inline]
    fn next() -> Option<&'static PyMemAllocatorEx> {
        // SAFETY: It is null, or was leaked.
        unsafe { NEXT[DOMAIN].load(Acquire).as_ref() }
    }

    /// Where to record blocks, if this call is counted.
    #[inline(always)]
    fn books() -> Option<Books<'static>> {
        let profiled = INTERPRETER.load(Relaxed);
        if profiled.is_null() {
            return None;
        }
        if DOMAIN == RAW {
            return Some(Books::Shared);
        }
        // SAFETY: Only an attached thread may call these two allocators. From 3.12 it may be
        // attached to another interpreter, under another GIL, and is then turned away.
        unsafe {
            #[cfg(Py_3_12)]
            {
                let thread = ffi::compat::PyThreadState_GetUnchecked();
                if thread.is_null() || ffi::PyThreadState_GetInterpreter(thread) != profiled {
                    return None;
                }
            }
            Some(Books::Attached(Python::assume_attached()))
        }
    }

    #[inline(always)]
    fn allocate(size: usize, allocate: impl Fn() -> Option<*mut c_void>) -> *mut c_void {
        let allocate = || allocate().map_or(0, <*mut _>::expose_provenance);
        with_exposed_provenance_mut(match Self::books() {
            Some(books) => Thread::with(|thread| thread.call(books).allocate(size, allocate)),
            None => allocate(),
        })
    }

    extern "C" fn malloc(_: *mut c_void, size: usize) -> *mut c_void {
        Self::allocate(size, || Self::next().and_then(|next| Some(next.malloc?(next.ctx, size))))
    }

    extern "C" fn calloc(_: *mut c_void, count: usize, size: usize) -> *mut c_void {
        if (count, size) == (0, PROBE) {
            PROBE_ARRIVED[DOMAIN].store(true, Relaxed);
        }
        let calloc = || Self::next().and_then(|next| Some(next.calloc?(next.ctx, count, size)));
        Self::allocate(count.saturating_mul(size), calloc)
    }

    extern "C" fn realloc(_: *mut c_void, block: *mut c_void, size: usize) -> *mut c_void {
        let realloc = || {
            let resized = Self::next().and_then(|next| Some(next.realloc?(next.ctx, block, size)));
            resized.map_or(0, <*mut _>::expose_provenance)
        };
        let (old, source) = (block.expose_provenance(), Pooled(DOMAIN != RAW));
        with_exposed_provenance_mut(match Self::books() {
            Some(books) => {
                Thread::with(|thread| thread.call(books).resize(old, size, source, realloc))
            }
            None => realloc(),
        })
    }

    extern "C" fn free(_: *mut c_void, block: *mut c_void) {
        let free = || {
            if let Some(&PyMemAllocatorEx { ctx, free: Some(free), .. }) = Self::next() {
                free(ctx, block);
            }
        };
        let (address, source) = (block.expose_provenance(), Pooled(DOMAIN != RAW));
        match Self::books() {
            Some(books) => Thread::with(|thread| thread.call(books).release(address, source, free)),
            None => free(),
        }
    }
}

fn is_same(a: &PyMemAllocatorEx, b: &PyMemAllocatorEx) -> bool {
    a.ctx == b.ctx && a.malloc.map(|it| it as usize) == b.malloc.map(|it| it as usize)
}
