//! A finished profile.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jitkit_memprof::Profile;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

/// File, line, hits, allocated, freed, net and peak; and then retained, at peak and uncounted.
type Line<'a> = ((&'a str, u32, u64, u64, u64, i64, u64), (u64, u64, u64));

#[pyclass(module = "jitkit._native")]
pub(crate) struct MemoryProfile(pub(super) Profile);

#[pymethods]
impl MemoryProfile {
    #[new]
    fn new() -> Self {
        Self(Profile::default())
    }

    fn merge_json(&mut self, text: &str) -> PyResult<()> {
        let other =
            Profile::from_json(text).map_err(|error| PyValueError::new_err(error.to_string()))?;
        self.0.merge(other);
        Ok(())
    }

    fn dump(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| write(&self.0, &path)).map_err(|error| match error.raw_os_error() {
            Some(number) => PyOSError::new_err((number, error.to_string(), path.into_os_string())),
            None => error.into(),
        })
    }

    fn lines(&self) -> Vec<Line<'_>> {
        let tables = self.0.tables().iter();
        let lines =
            tables.flat_map(|table| table.lines().map(|line| (table.function().file(), line)));
        lines
            .map(|(file, (line, row))| {
                let counts = (file, line, row.hits, row.allocated, row.freed, row.net(), row.peak);
                (counts, (row.retained, row.at_peak, row.uncounted))
            })
            .collect()
    }

    fn report(&self, precision: usize, ascii: bool) -> String {
        let report = self.0.report().precision(precision);
        if ascii { report.ascii() } else { report }.to_string()
    }

    fn html(&self, precision: usize) -> String {
        self.0.report().precision(precision).html().to_string()
    }
}

/// Writes a profile file, whole or not at all.
pub(super) fn write(profile: &Profile, path: &Path) -> io::Result<()> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    let write_to = |file| {
        let mut file = BufWriter::new(file);
        profile.write_json(&mut file).and_then(|()| file.flush())
    };
    if !can_be_replaced(path) {
        return write_to(File::create(path)?);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let name = RandomState::new().hash_one((process::id(), DRAFTS.fetch_add(1, Relaxed)));
    let draft = target.with_file_name(format!(".{name:016x}.tmp"));
    let written = write_to(File::create_new(&draft)?).and_then(|()| fs::rename(&draft, target));
    written.inspect_err(|_| drop(fs::remove_file(draft)))
}

/// Whether a rename may replace `path`. A device or a pipe must be written to instead.
pub(super) fn can_be_replaced(path: &Path) -> bool {
    fs::metadata(path).ok().is_none_or(|it| it.is_file())
}
