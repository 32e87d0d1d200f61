//! Writes a sampled run as a dump.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use jitkit_stats::{Counter, Detail, Snapshot};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A file, a line, an instruction, and its state.
type Finding = (PathBuf, u32, String, String);

/// Each row is a family, a counter, a number of samples, and perhaps a finding. With no `path`, the
/// dump goes to a new temporary file. Returns the path.
#[pyfunction]
pub(crate) fn write_samples(
    path: Option<PathBuf>,
    total: u64,
    rows: Vec<(String, String, u64, Option<Finding>)>,
) -> PyResult<OsString> {
    let (mut snapshot, mut sources) = (Snapshot::default(), BTreeMap::new());
    snapshot.samples = Some(total);
    for (family, counter, samples, finding) in rows {
        let known = Counter::ALL.iter().find(|it| it.name() == counter);
        let family = snapshot.family_mut(&family);
        family.counts[*known.ok_or_else(|| PyValueError::new_err(counter))?] += samples;
        if let Some((file, line, instruction, state)) = finding {
            let source = sources.entry(file.clone()).or_insert_with(|| source_of(&file));
            let text = source.lines().nth((line as usize).wrapping_sub(1)).unwrap_or("").trim();
            let detail = Detail::new(&instruction, text).at(&file.to_string_lossy(), line);
            *family.detailed.entry((detail, state)).or_default() += samples;
        }
    }
    let (mut file, path) = match path {
        Some(path) => (File::create(&path)?, path),
        None => temporary()?,
    };
    file.write_all(snapshot.to_dump().as_bytes())?;
    Ok(path.into())
}

/// Code may name anything as its file, such as `<string>` or `/dev/stdin`.
fn source_of(path: &Path) -> String {
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into()
}

fn temporary() -> io::Result<(File, PathBuf)> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = std::env::temp_dir().join(format!("jitkit-stats-{}-{now}", std::process::id()));
    Ok((File::options().write(true).create_new(true).mode(0o600).open(&path)?, path))
}
