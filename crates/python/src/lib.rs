//! `jitkit._native`, which the Python half of the wheel builds on. It is no public interface.

mod cache;
mod command;
mod exclusive;
mod fingerprint;
#[cfg(not(Py_GIL_DISABLED))]
mod leaks;
mod memprof;
mod refnanny;
#[cfg(target_os = "linux")]
mod sampler;
mod stats;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No state in this crate is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The native half of jitkit.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cache::{Lookup, Store, check_settings, shown_inputs, workers::finish};
    #[pymodule_export]
    use crate::command::run_command;
    #[cfg(not(Py_3_12))]
    #[pymodule_export]
    use crate::fingerprint::calls::{start_watching_calls, stop_watching_calls};
    #[pymodule_export]
    use crate::fingerprint::identity_stamps;
    #[cfg(not(Py_GIL_DISABLED))]
    #[pymodule_export]
    use crate::leaks::LeakWatch;
    #[cfg(not(Py_3_12))]
    #[pymodule_export]
    use crate::leaks::traceback_of_block;
    #[cfg(not(Py_3_12))]
    #[pymodule_export]
    use crate::memprof::events::tracing::{
        memprof_start_tracing, memprof_stop_tracing, memprof_trace_thread,
    };
    #[pymodule_export]
    use crate::memprof::{
        bytes::numpy::memprof_count_numpy,
        counting::{memprof_restart, memprof_start_counting, memprof_stop_counting},
        events::greenlets::GreenletListener,
        events::monitoring::memprof_callbacks,
        events::newcomers::{memprof_discover, memprof_forget_code, memprof_greet_threads},
        profile::MemoryProfile,
        recorder::MemoryRecorder,
        reserve::{memprof_fill_reserve, memprof_spend_reserve},
        saver::{memprof_catch_termination, memprof_save_for_the_last_time},
    };
    #[pymodule_export]
    use crate::refnanny::{
        Context, Watcher, refnanny_after_fork, refnanny_checked, refnanny_connect,
        refnanny_findings, refnanny_relocate, refnanny_set_loglevel, refnanny_text,
    };
    #[cfg(target_os = "linux")]
    #[pymodule_export]
    use crate::sampler::{sampler_results, sampler_run, sampler_set_up, write_samples};
    #[pymodule_export]
    use crate::stats::{Family, Snapshot, counters, dump, set_detail_limit, set_details};

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::cache::workers::note_this_process();
        Ok(())
    }
}
