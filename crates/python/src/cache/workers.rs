//! Finishing uploads in worker processes, which end by `os._exit` or a signal, and so run no exit
//! handler of the C library's.

use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use pyo3::prelude::*;

/// Enough for a remote that is well, and little beside a compile.
const MOMENT: Duration = Duration::from_millis(250);

static IMPORTER: AtomicU32 = AtomicU32::new(0);

pub(crate) fn note_this_process() {
    IMPORTER.store(process::id(), Relaxed);
}

/// A pool may kill its worker as soon as that has given its result.
pub(super) fn give_uploads_a_moment_if_forked(py: Python<'_>) {
    if IMPORTER.load(Relaxed) != process::id() {
        py.detach(|| jitkit_cache::finish_uploads(MOMENT));
    }
}

/// `threading`'s exit handlers are the only ones that `multiprocessing` runs in every Python.
pub(super) fn finish_when_a_worker_ends(py: Python<'_>) {
    #[pyfunction]
    fn finish(py: Python<'_>) {
        py.detach(jitkit_cache::finish);
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.swap(true, Relaxed) {
        // It fails during shutdown, when the C library's handler is still to come.
        let _ = py
            .import("threading")
            .and_then(|it| it.call_method1("_register_atexit", (wrap_pyfunction!(finish, py)?,)));
    }
}
