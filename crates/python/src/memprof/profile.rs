//! A finished profile.

use jitkit_memprof::Profile;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// File, line, hits, allocated, freed, net and peak.
type Line<'a> = (&'a str, u32, u64, u64, u64, i64, u64);

#[pyclass(module = "jitkit._native")]
pub(crate) struct MemoryProfile(pub(super) Profile);

#[pymethods]
impl MemoryProfile {
    #[new]
    fn new() -> Self {
        Self(Profile::default())
    }

    fn merge_json(&mut self, text: &str) -> PyResult<()> {
        let other = Profile::from_json(text).map_err(|it| PyValueError::new_err(it.to_string()))?;
        self.0.merge(other);
        Ok(())
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn lines(&self) -> Vec<Line<'_>> {
        let tables = self.0.tables().iter();
        let lines = tables.flat_map(|table| table.lines().map(|it| (table.function().file(), it)));
        lines
            .map(|(file, (line, it))| {
                (file, line, it.hits, it.allocated, it.freed, it.net(), it.peak)
            })
            .collect()
    }

    fn report(&self, precision: usize, ascii: bool) -> String {
        let report = self.0.report().precision(precision);
        if ascii { report.ascii() } else { report }.to_string()
    }
}
