//! `jitkit._native`, which the Python half of the wheel builds on. It is no public interface.

#![forbid(unsafe_code)]

mod cache;
mod command;
mod stats;

/// The native half of jitkit.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cache::{Store, UnitCache, check_settings};
    #[pymodule_export]
    use crate::command::run_command;
    #[pymodule_export]
    use crate::stats::{Family, Snapshot, counters, dump, set_detail_limit, set_details};
}
