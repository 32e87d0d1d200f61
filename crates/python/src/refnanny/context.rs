//! `refnanny.Context`, with which Python code keeps an account of its own.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Mutex;

use jitkit_refnanny::Nanny;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::host::CPython;
use crate::lock;

/// Prints nothing: a context's report goes only to the caller of `end`.
static QUIET_NANNY: Nanny<CPython> = Nanny::new(CPython::new(false));

/// A context that Python code drives. It keeps the account, and changes no real count.
#[pyclass(frozen, module = "jitkit._native", name = "RefnannyContext")]
pub(crate) struct Context(Mutex<Open>);

struct Open(Option<jitkit_refnanny::Context<'static, CPython>>);

#[expect(unsafe_code, reason = "a class must be `Send`")]
// SAFETY: The only pointers in a context are to type names, which are immutable and never freed.
unsafe impl Send for Open {}

#[pymethods]
impl Context {
    #[new]
    fn new(function: &str, file: &str, line: u32) -> Self {
        Self(Mutex::new(Open(Some(QUIET_NANNY.context(function, file, line)))))
    }

    fn regref(&self, object: &Bound<'_, PyAny>, line: u32, is_null: bool) -> PyResult<()> {
        self.with(|context| context.regref(reference(object, is_null), line))
    }

    fn delref(&self, object: &Bound<'_, PyAny>, line: u32, is_null: bool) -> PyResult<bool> {
        self.with(|context| context.delref(reference(object, is_null), line))
    }

    fn end(&self) -> Option<String> {
        let context = lock(&self.0).0.take();
        Some(context?.end()?.to_json())
    }
}

impl Context {
    fn with<T>(
        &self,
        act: impl FnOnce(&jitkit_refnanny::Context<'_, CPython>) -> T,
    ) -> PyResult<T> {
        let open = lock(&self.0);
        open.0.as_ref().map(act).ok_or_else(|| PyValueError::new_err("the context has ended"))
    }
}

fn reference(object: &Bound<'_, PyAny>, is_null: bool) -> Option<NonNull<c_void>> {
    NonNull::new(object.as_ptr().cast()).filter(|_| !is_null)
}
