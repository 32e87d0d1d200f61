//! The reference-count checker, as Cython's generated code finds it. Reports cross as JSON.

mod children;
mod context;
mod host;
mod modules;
mod shared_memory;
mod source_map;
mod type_names;
mod watcher;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) use context::Context;
pub(crate) use host::refnanny_after_fork;
use host::{NANNY, TABLE};
use jitkit_refnanny::Report;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use source_map::SourceMap;
pub(crate) use watcher::Watcher;

/// Sets the functions that hear of reports and of logged events, and returns the table's address.
#[pyfunction]
pub(crate) fn refnanny_connect(
    on_report: Py<PyAny>,
    on_event: Py<PyAny>,
    fail_at_exit: bool,
    json: bool,
) -> usize {
    NANNY.host().connect(on_report, on_event, fail_at_exit, json);
    std::ptr::from_ref(&TABLE).expose_provenance()
}

#[pyfunction]
pub(crate) fn refnanny_set_loglevel(level: u32) {
    NANNY.set_loglevel(level);
}

#[pyfunction]
pub(crate) fn refnanny_findings() -> Vec<String> {
    NANNY.findings().iter().map(Report::to_json).collect()
}

/// How many calls have been checked, here and in forked children, and in which modules.
#[pyfunction]
pub(crate) fn refnanny_checked() -> (u64, BTreeSet<String>) {
    let mut modules = modules::names();
    modules.extend(children::Reader::default().take(children::Kind::Module));
    (children::calls(), modules)
}

#[pyfunction]
pub(crate) fn refnanny_text(report: &str) -> PyResult<String> {
    Ok(parse(report)?.to_string())
}

/// The report in the lines of the `.pyx` file, if `c_file` is the very file that it is about.
#[pyfunction]
pub(crate) fn refnanny_relocate(report: &str, c_file: PathBuf) -> PyResult<Option<String>> {
    let report = parse(report)?;
    Ok(SourceMap::of(&c_file).and_then(|map| map.relocate(&report)).map(|it| it.to_json()))
}

fn parse(report: &str) -> PyResult<Report> {
    serde_json::from_str(report)
        .map_err(|cause| PyValueError::new_err(format!("no report: {cause}")))
}
