//! A [`CacheImpl`] made of Python functions.

use std::sync::Mutex;

use jitkit_cache::{BoxError, CacheImpl, Payload};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::lock;

/// The driver runs without the interpreter, and each callback takes it back for its own duration.
pub(super) struct Callbacks {
    reduce: Py<PyAny>,
    rebuild: Py<PyAny>,
    reproducible: bool,
    /// The driver turns errors into misses. Ctrl-C must get past it, so it waits here.
    interrupt: Mutex<Option<PyErr>>,
}

impl Callbacks {
    pub(super) fn new(reduce: Py<PyAny>, rebuild: Py<PyAny>, reproducible: bool) -> Self {
        Self { reduce, rebuild, reproducible, interrupt: Mutex::new(None) }
    }

    pub(super) fn take_interrupt(&self) -> PyResult<()> {
        lock(&self.interrupt).take().map_or(Ok(()), Err)
    }

    fn set_interrupt(&self, error: PyErr) {
        *lock(&self.interrupt) = Some(error);
    }

    fn is_interrupted(&self) -> bool {
        lock(&self.interrupt).is_some()
    }

    fn call<T>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, BoxError> {
        Python::attach(|py| {
            callback(py).map_err(|error| {
                let reason = error.value(py).to_string();
                if !error.is_instance_of::<PyException>(py) {
                    self.set_interrupt(error);
                }
                reason.into()
            })
        })
    }
}

impl CacheImpl for &Callbacks {
    type Artifact = Py<PyAny>;

    fn reduce(&self, artifact: &Py<PyAny>) -> Result<Vec<u8>, BoxError> {
        self.call(|py| {
            let payload = self.reduce.bind(py).call1((artifact,))?;
            Ok(payload.cast::<PyBytes>()?.as_bytes().to_vec())
        })
    }

    fn rebuild(&self, payload: Payload) -> Result<Py<PyAny>, BoxError> {
        self.call(|py| self.rebuild.call1(py, (PyBytes::new(py, &payload),)))
    }

    fn is_reproducible(&self) -> bool {
        self.reproducible
    }

    fn keep_waiting(&self) -> bool {
        if let Err(error) = Python::attach(|py| py.check_signals()) {
            self.set_interrupt(error);
        }
        !self.is_interrupted()
    }
}
