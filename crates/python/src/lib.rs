//! `jitkit._native`, which the Python half of the wheel builds on. It is no public interface.

mod cache;
mod command;
mod refnanny;
mod stats;

/// The native half of jitkit.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cache::{Store, UnitCache, check_settings};
    #[pymodule_export]
    use crate::command::run_command;
    #[pymodule_export]
    use crate::refnanny::{
        Context, Watcher, refnanny_after_fork, refnanny_connect, refnanny_findings,
        refnanny_relocate, refnanny_set_loglevel, refnanny_text,
    };
    #[pymodule_export]
    use crate::stats::{Family, Snapshot, counters, dump, set_detail_limit, set_details};
}
