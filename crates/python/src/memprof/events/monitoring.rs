//! Callbacks for `sys.monitoring`, from Python 3.12.
//!
//! One runs for every line, so they are bare C functions, with none of PyO3's work around them.

#![expect(unsafe_code, reason = "the interpreter hands over raw objects")]

use pyo3::ffi::{self, PyMethodDef, PyObject};
use pyo3::prelude::*;

use super::newcomers;
use crate::memprof::bytes::thread::Thread;
use crate::memprof::recording::Event;
use crate::memprof::running;

const CALL: u8 = 0;
const LINE: u8 = 1;
const LEAVE: u8 = 2;
const SUSPEND: u8 = 3;
const RESUME: u8 = 4;

/// The callbacks for a call, a line, a return, a yield and a resumption. Their definitions are
/// leaked, so ask once.
#[pyfunction]
pub(crate) fn memprof_callbacks(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    let callbacks = [
        callback::<CALL>,
        callback::<LINE>,
        callback::<LEAVE>,
        callback::<SUSPEND>,
        callback::<RESUME>,
    ];
    let function = |callback| {
        let definition = Box::leak(Box::new(PyMethodDef {
            ml_name: c"jitkit_memprof".as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFast: callback },
            ml_flags: ffi::METH_FASTCALL,
            ml_doc: std::ptr::null(),
        }));
        // SAFETY: The definition lives for good, and its flags match its function.
        unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_New(definition, std::ptr::null_mut()))
        }
    };
    callbacks.into_iter().map(function).collect()
}

/// Every event passes the code, and then a line number or an offset.
unsafe extern "C" fn callback<const KIND: u8>(
    _: *mut PyObject,
    arguments: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: The interpreter calls from an attached thread, with `count` live arguments.
    unsafe {
        let py = Python::assume_attached();
        if count >= 2 && ffi::PyLong_CheckExact(*arguments.add(1)) != 0 {
            let (code, number) = (*arguments, *arguments.add(1));
            let reported = Thread::with(|thread| {
                thread.disown(py, number.addr());
                if KIND == CALL || KIND == RESUME {
                    newcomers::introduce(thread, &Borrowed::from_ptr(py, code))?;
                }
                // The frame's object is made on demand, and then lives as long as the generator.
                let frame = || thread.muted(|| ffi::PyEval_GetFrame().addr());
                let event = match KIND {
                    CALL => Event::Call,
                    LINE => Event::Line(ffi::PyLong_AsUnsignedLongMask(number) as u32),
                    LEAVE => Event::Leave,
                    SUSPEND => Event::Suspend(frame()),
                    _ => Event::Resume(frame()),
                };
                running::report(py, thread, running::id(code), event);
                Ok::<_, PyErr>(())
            });
            if let Err(error) = reported {
                error.restore(py);
                return std::ptr::null_mut();
            }
        }
        py.None().into_ptr()
    }
}
