//! Specialization statistics, for families that Python code declares.

use std::collections::BTreeMap;
use std::ffi::OsString;

use jitkit_stats::{Counter, Detail, Details, DynamicFamily, FamilyStats};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The names of the counters. `Family.add` takes an index into them.
#[pyfunction]
pub(crate) fn counters() -> Vec<&'static str> {
    Counter::ALL.iter().map(|counter| counter.name()).collect()
}

#[pyfunction]
pub(crate) fn dump() -> PyResult<Option<OsString>> {
    Ok(jitkit_stats::dump()?.map(OsString::from))
}

#[pyfunction]
pub(crate) fn set_detail_limit(rows: usize) {
    jitkit_stats::set_detail_limit(rows);
}

#[pyfunction]
pub(crate) fn set_details(level: &str) -> PyResult<()> {
    jitkit_stats::set_details(match level {
        "off" => Details::Off,
        "on" => Details::On,
        "sites" => Details::Sites,
        _ => {
            let message =
                format!("the level is {level:?}, but it takes \"off\", \"on\" or \"sites\"");
            return Err(PyValueError::new_err(message));
        }
    });
    Ok(())
}

#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct Family(DynamicFamily);

#[pymethods]
impl Family {
    #[new]
    fn new(name: &str) -> Self {
        Self(DynamicFamily::new(name))
    }

    fn add(&self, counter: usize, count: u64) -> PyResult<()> {
        let counter = Counter::ALL.get(counter).ok_or_else(|| PyIndexError::new_err(counter))?;
        self.0.add(*counter, count);
        Ok(())
    }

    fn fail(&self, reason: &str) {
        self.0.fail(reason);
    }

    #[pyo3(signature = (type_name, name, reason, site=None))]
    fn note(&self, type_name: &str, name: &str, reason: &str, site: Option<(String, u32)>) {
        self.0.note(reason, || {
            let detail = Detail::new(type_name, name);
            site.into_iter().fold(detail, |detail, (file, line)| detail.at(&file, line))
        });
    }
}

/// The counts at the moment that it is made.
#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct Snapshot(jitkit_stats::Snapshot);

#[pymethods]
impl Snapshot {
    #[new]
    fn new() -> Self {
        Self(jitkit_stats::snapshot())
    }

    /// Keeps the families that have not moved, so that a test can look up a zero.
    fn since(&self, earlier: &Self) -> Self {
        let mut delta = self.0.clone();
        delta.families.iter_mut().for_each(|(name, family)| *family -= earlier.0.family(name));
        Self(delta)
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let families = PyDict::new(py);
        for (name, stats) in &self.0.families {
            families.set_item(name, family_to_dict(py, stats)?)?;
        }
        Ok(families)
    }
}

fn family_to_dict<'py>(py: Python<'py>, stats: &FamilyStats) -> PyResult<Bound<'py, PyDict>> {
    let family = PyDict::new(py);
    let (mut detailed, mut sites) = (BTreeMap::<_, u64>::new(), BTreeMap::new());
    for &counter in Counter::ALL {
        family.set_item(counter.name(), stats.counts[counter])?;
    }
    for ((detail, reason), count) in &stats.detailed {
        let (type_name, name) = (&*detail.type_name, &*detail.name);
        *detailed.entry((type_name, name, reason)).or_default() += count;
        if let Some(site) = &detail.site {
            sites.insert((type_name, name, reason, &*site.file, site.line), count);
        }
    }
    if !sites.is_empty() {
        family.set_item("sites", sites)?;
    }
    family.set_item("failure_kinds", &stats.failure_kinds)?;
    family.set_item("detailed", detailed)?;
    Ok(family)
}
