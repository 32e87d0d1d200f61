//! Hooks around NumPy's default allocator of array data.
//!
//! They see the arrays on every platform, and the small ones that NumPy keeps for reuse.
//!
//! `PyDataMem_SetHandler` would reach only the current context, so no other thread or task, and
//! would stay attached to every array that it had made. So the default handler is changed in place.

#![expect(unsafe_code, reason = "allocators deal in raw memory")]

use std::ffi::c_void;
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Release};

use pyo3::exceptions::PyRuntimeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::books::Books;
use super::thread::Thread;

/// The place of `PyDataMem_DefaultHandler` in NumPy's table, since 1.22.
const DEFAULT_HANDLER: usize = 306;

/// `PyDataMem_Handler`, of which later versions only add fields.
#[repr(C)]
struct Handler {
    name: [u8; 127],
    version: u8,
    context: *mut c_void,
    functions: Functions,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Functions {
    malloc: extern "C" fn(*mut c_void, usize) -> *mut c_void,
    calloc: extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    realloc: extern "C" fn(*mut c_void, *mut c_void, usize) -> *mut c_void,
    free: extern "C" fn(*mut c_void, *mut c_void, usize),
}

static ORIGINAL: OnceLock<Functions> = OnceLock::new();
/// The handler that is changed now.
static HOOKED: AtomicPtr<Handler> = AtomicPtr::new(std::ptr::null_mut());

/// Starts counting array data. `api` is `_ARRAY_API`, of NumPy 1.22 or later.
#[pyfunction]
pub(crate) fn memprof_count_numpy(api: &Bound<'_, PyCapsule>) -> PyResult<()> {
    let table = api.pointer_checked(None)?.cast::<*const *mut ffi::PyObject>();
    // SAFETY: The table has that entry, which points to the capsule of a static, writable handler.
    // Each function is replaced by a single store, and the old and the new ones mix freely.
    unsafe {
        let capsule = table.add(DEFAULT_HANDLER).read().read();
        let handler = ffi::PyCapsule_GetPointer(capsule, c"mem_handler".as_ptr());
        let handler = NonNull::new(handler.cast::<Handler>());
        let handler = handler.ok_or_else(|| PyErr::fetch(api.py()))?.as_ptr();
        if (*handler).version == 0 {
            return Err(PyRuntimeError::new_err("its default handler has no known version"));
        }
        ORIGINAL.get_or_init(|| (*handler).functions);
        (*handler).functions = Functions { malloc, calloc, realloc, free };
        HOOKED.store(handler, Release);
    }
    Ok(())
}

pub(super) fn stop(_: Python<'_>) {
    if let Some(handler) = NonNull::new(HOOKED.swap(std::ptr::null_mut(), AcqRel)) {
        // SAFETY: As when it was hooked.
        unsafe { (*handler.as_ptr()).functions = *original() };
    }
}

fn original() -> &'static Functions {
    ORIGINAL.get().expect("it is set before any hook is")
}

fn allocate(size: usize, allocate: impl FnOnce() -> *mut c_void) -> *mut c_void {
    let allocate = || allocate().expose_provenance();
    with_exposed_provenance_mut(Thread::with(|thread| {
        thread.call(Books::Shared).allocate(size, allocate)
    }))
}

extern "C" fn malloc(context: *mut c_void, size: usize) -> *mut c_void {
    allocate(size, || (original().malloc)(context, size))
}

extern "C" fn calloc(context: *mut c_void, count: usize, size: usize) -> *mut c_void {
    allocate(count.saturating_mul(size), || (original().calloc)(context, count, size))
}

extern "C" fn realloc(context: *mut c_void, block: *mut c_void, size: usize) -> *mut c_void {
    let realloc = || (original().realloc)(context, block, size).expose_provenance();
    let new = Thread::with(|thread| {
        thread.call(Books::Shared).resize(block.addr(), size, |_| None, realloc)
    });
    with_exposed_provenance_mut(new)
}

extern "C" fn free(context: *mut c_void, block: *mut c_void, size: usize) {
    let free = || (original().free)(context, block, size);
    Thread::with(|thread| thread.call(Books::Shared).release(block.addr(), |_| Some(size), free));
}
