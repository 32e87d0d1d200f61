//! `jitkit._native`, which the Python half of the wheel builds on. It is no public interface.

#![forbid(unsafe_code)]

mod cache;

/// The native half of jitkit.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cache::{Store, UnitCache, check_settings};
}
