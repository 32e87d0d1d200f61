//! Finishing uploads in worker processes, which end by `os._exit` or a signal, and so run no exit
//! handler of the C library's.

use std::process;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;

static IMPORTER: AtomicU32 = AtomicU32::new(0);

pub(crate) fn note_this_process() {
    IMPORTER.store(process::id(), Relaxed);
}

/// A pool may kill its worker as soon as that has given its result.
pub(super) fn finish_briefly_if_worker(is_known_worker: bool) {
    if is_known_worker || IMPORTER.load(Relaxed) != process::id() {
        jitkit_cache::finish_briefly();
    }
}

/// Waits for uploads, and writes the counts of hits and misses.
#[pyfunction]
pub(crate) fn finish(py: Python<'_>) {
    py.detach(jitkit_cache::finish);
}
