//! The parts of `jitkit.fingerprint` that would be too slow in Python.

#[cfg(not(Py_3_12))]
pub(crate) mod calls;

use std::hash::Hasher;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use rustc_hash::FxHasher;

/// For each dict, a number that changes when one of its values is added, removed or replaced.
///
/// It is made of addresses, so the caller keeps the old values alive for as long as it compares.
#[pyfunction]
pub(crate) fn identity_stamps(dicts: Vec<Bound<'_, PyDict>>) -> Vec<u64> {
    dicts.iter().map(identity_stamp).collect()
}

fn identity_stamp(dict: &Bound<'_, PyDict>) -> u64 {
    let mut hasher = FxHasher::default();
    dict.iter().for_each(|(_, value)| hasher.write_usize(value.as_ptr().addr()));
    hasher.finish()
}
