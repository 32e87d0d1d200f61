//! Keeps alive each code object that has a sample. The signal handler cannot take a reference: it
//! may have interrupted a change of that very count. So the object is spared when it is to be freed.

#![expect(unsafe_code, reason = "it wraps the destructor of code objects")]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi;
use pyo3::prelude::*;

use super::table::{self, Site};

static DESTRUCTOR: OnceLock<ffi::destructor> = OnceLock::new();

unsafe extern "C" {
    fn _Py_NewReference(object: *mut ffi::PyObject);
}

pub(super) fn spare_sampled(_: Python<'_>) {
    // SAFETY: The thread is attached, the program has not started, and code has no subclasses.
    unsafe {
        if ffi::PyCode_Type.tp_dealloc.is_some_and(|real| DESTRUCTOR.set(real).is_ok()) {
            ffi::PyCode_Type.tp_dealloc = Some(destroy);
        }
    }
}

unsafe extern "C" fn destroy(code: *mut ffi::PyObject) {
    // SAFETY: Python passes a whole code object whose count has reached zero.
    unsafe {
        if table::has_code(code.expose_provenance()) {
            _Py_NewReference(code);
        } else if let Some(real) = DESTRUCTOR.get() {
            real(code);
        }
    }
}

pub(super) fn of<'py>(py: Python<'py>, site: &Site) -> Bound<'py, PyAny> {
    let code = std::ptr::with_exposed_provenance_mut(site.code.load(Relaxed));
    // SAFETY: It was alive when it was sampled, and has been spared since.
    unsafe { Bound::from_borrowed_ptr(py, code) }
}
