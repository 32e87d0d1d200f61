//! Switching the counting of bytes on and off, for all profilers together.

use pyo3::prelude::*;

use super::{bytes, running};

/// Starts counting Python's allocators and, if `native` and the platform allow, all others.
#[pyfunction]
pub(crate) fn memprof_start_counting(py: Python<'_>, native: bool) {
    #[cfg(unix)]
    super::fork::guard();
    forget(py);
    bytes::start(py, native);
}

/// Stops all counting. Says so if another hook on Python's allocators has disturbed it: `"above"`
/// if that one allocates through ours, and `"removed"` if it took ours out.
#[pyfunction]
pub(crate) fn memprof_stop_counting(py: Python<'_>) -> Option<&'static str> {
    let disturbance = bytes::stop(py);
    forget(py);
    disturbance
}

/// In a forked child: what was counted so far is the parent's to report.
#[pyfunction]
pub(crate) fn memprof_restart(py: Python<'_>) {
    forget(py);
    running::with(Some(py), |all| all.restart(py));
}

/// Clears the books, and with them the recordings' lists of owners.
fn forget(py: Python<'_>) {
    bytes::forget(py);
    running::with(Some(py), |all| all.forget_owners());
}
