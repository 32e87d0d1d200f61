//! The native half of a `Profiler`.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jitkit_memprof::{Function, TableId};
use pyo3::prelude::*;
use pyo3::types::PyCode;

use super::bytes::thread::Thread;
use super::profile::MemoryProfile;
use super::recording::{Event, Gauge, Recording};
use super::running::{self, id};
use super::saver::{self, Job};

/// A handle: it holds only the id of its [`Recording`].
#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct MemoryRecorder(u64);

#[pymethods]
impl MemoryRecorder {
    #[new]
    fn new(py: Python<'_>, resident: bool, include_children: bool) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (id, gauge) =
            (COUNT.fetch_add(1, Relaxed), resident.then_some(Gauge { include_children }));
        running::with(Some(py), |all| all.add(Recording::new(id, gauge)));
        Self(id)
    }

    fn add_table(
        &self,
        py: Python<'_>,
        place: (String, String, u32),
        last_line: Option<u32>,
        source: Vec<String>,
        abridged: bool,
    ) -> Option<usize> {
        let (name, file, first_line) = place;
        let function = Function::new(name, file, first_line).with_source(source).abridged(abridged);
        let function = last_line.into_iter().fold(function, Function::through);
        self.with(py, |recording| recording.map.add_table(function).0)
    }

    fn assign(&self, py: Python<'_>, codes: Vec<Bound<'_, PyCode>>, table: usize) {
        self.with(py, |recording| {
            codes.iter().for_each(|code| recording.map.assign(id(code.as_ptr()), TableId(table)))
        });
    }

    /// This thread is in the middle of a line of `code`, which has just been assigned.
    fn begin(&self, code: &Bound<'_, PyCode>, line: u32) {
        let (py, code) = (code.py(), id(code.as_ptr()));
        Thread::with(|thread| running::report(py, thread, code, Event::Line(line)));
    }

    /// Ends this thread's hit in `code`, and stops measuring it.
    fn unassign(&self, code: &Bound<'_, PyCode>) {
        let (py, code) = (code.py(), id(code.as_ptr()));
        Thread::with(|thread| running::report(py, thread, code, Event::Unassign(self.0)));
    }

    fn discard(&self, py: Python<'_>, table: usize) {
        self.with(py, |recording| recording.map.discard(TableId(table)));
    }

    fn start(&self, py: Python<'_>) {
        running::with(Some(py), |all| all.start(py, self.0));
    }

    fn stop(&self, py: Python<'_>) {
        running::with(Some(py), |all| all.stop(py, self.0));
    }

    /// From now on, the profiles in `folder` are part of this one.
    fn merge_workers(&self, py: Python<'_>, folder: PathBuf) {
        self.with(py, |recording| recording.workers = Some(folder));
    }

    /// Keeps `path` up to date. `report` is the precision of one to print if the process is ended,
    /// and whether that must be ASCII.
    fn keep_saving(&self, path: Option<PathBuf>, report: Option<(usize, bool)>) -> PyResult<()> {
        #[cfg(unix)]
        super::fork::guard();
        Ok(saver::add(Job { recording: self.0, path, report })?)
    }

    fn profile(&self, py: Python<'_>) -> MemoryProfile {
        MemoryProfile(running::profile(Some(py), self.0).unwrap_or_default())
    }
}

impl MemoryRecorder {
    fn with<R>(&self, py: Python<'_>, action: impl FnOnce(&mut Recording) -> R) -> Option<R> {
        running::with(Some(py), |all| all.get(self.0).map(action))
    }
}

impl Drop for MemoryRecorder {
    fn drop(&mut self) {
        Python::try_attach(|py| running::with(Some(py), |all| all.remove(self.0)));
    }
}
