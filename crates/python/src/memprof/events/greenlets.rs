//! Hearing that a thread has gone from one greenlet to another.

use jitkit_memprof::CodeId;
use pyo3::prelude::*;

use crate::memprof::bytes::thread::Thread;
use crate::memprof::recording::Event;
use crate::memprof::running;

/// For `greenlet.settrace`. It is native, since a Python frame would make the new greenlet's stack
/// while the old one is still being charged.
#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct GreenletListener {
    /// False once the run that it belongs to has ended.
    #[pyo3(get)]
    run: Py<PyAny>,
    /// Called at each switch after that, to remove this listener.
    when_ended: Py<PyAny>,
    /// The listener that this one has replaced, which is still told of every switch.
    #[pyo3(get)]
    previous: Option<Py<PyAny>>,
}

#[pymethods]
impl GreenletListener {
    #[new]
    fn new(run: Py<PyAny>, when_ended: Py<PyAny>, previous: Option<Py<PyAny>>) -> Self {
        Self { run, when_ended, previous }
    }

    fn __call__(&self, kind: &Bound<'_, PyAny>, greenlets: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, address) =
            (kind.py(), |index| greenlets.get_item(index).map(|it| it.as_ptr().addr()));
        if self.run.is_truthy(py)? {
            let event = Event::Switch { from: address(0)?, to: address(1)? };
            Thread::with(|thread| running::report(py, thread, CodeId(0), event));
        } else {
            self.when_ended.call0(py)?;
        }
        self.previous
            .as_ref()
            .map_or(Ok(()), |previous| previous.call1(py, (kind, greenlets)).map(drop))
    }
}
