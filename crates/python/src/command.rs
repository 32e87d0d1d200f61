//! The `jitkit` command.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the command, and returns its exit code.
#[pyfunction]
pub(crate) fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| jitkit_cli::run(arguments))
}
