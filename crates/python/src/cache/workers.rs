//! Finishing uploads in worker processes, which end by `os._exit` or a signal, and so run no exit
//! handler of the C library's.

use std::process;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pyo3::prelude::*;

/// Enough for a remote that is well, and little beside a compile.
const MOMENT: Duration = Duration::from_millis(250);

static IMPORTER: AtomicU32 = AtomicU32::new(0);

pub(crate) fn note_this_process() {
    IMPORTER.store(process::id(), Relaxed);
}

/// A pool may kill its worker as soon as that has given its result.
pub(super) fn give_uploads_a_moment_if_forked() {
    if IMPORTER.load(Relaxed) != process::id() {
        jitkit_cache::remote::finish_uploads(MOMENT);
    }
}

/// Waits for uploads, and writes the counts of hits and misses.
#[pyfunction]
pub(crate) fn finish(py: Python<'_>) {
    py.detach(jitkit_cache::finish);
}
