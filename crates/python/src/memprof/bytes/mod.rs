//! Counting the bytes that each thread asks of Python's allocators, NumPy and Arrow.

mod allocators;
pub(crate) mod arrow;
mod blocks;
pub(super) mod meter;
pub(crate) mod numpy;

use pyo3::prelude::*;

/// Starts counting Python's allocators.
#[pyfunction]
pub(crate) fn memprof_start_counting(py: Python<'_>) {
    allocators::start(py);
}

/// Stops all counting. Says so if another hook on Python's allocators has disturbed it: `"above"`
/// if that one allocates through ours, and `"removed"` if it took ours out.
#[pyfunction]
pub(crate) fn memprof_stop_counting(py: Python<'_>) -> Option<&'static str> {
    let disturbance = allocators::stop(py);
    numpy::stop(py);
    arrow::stop();
    // Their releases will not be seen.
    blocks::forget_all(py);
    disturbance
}
