//! The parts of `jitkit.fingerprint` that would be too slow in Python.

#[cfg(not(Py_3_12))]
pub(crate) mod calls;

use pyo3::prelude::*;
use pyo3::types::PyDict;

/// For each dict, a number that changes when one of its values is added, removed or replaced.
///
/// It may be made of addresses, so the caller keeps the old values alive for as long as it compares.
#[pyfunction]
pub(crate) fn identity_stamps(dicts: Vec<Bound<'_, PyDict>>) -> Vec<u64> {
    dicts.iter().map(identity_stamp).collect()
}

#[cfg(not(Py_3_12))]
#[expect(unsafe_code, reason = "no function gives the version that 3.11 keeps in each dict")]
fn identity_stamp(dict: &Bound<'_, PyDict>) -> u64 {
    // SAFETY: It is a dict, and the thread holds the GIL.
    unsafe { (*dict.as_ptr().cast::<pyo3::ffi::PyDictObject>()).ma_version_tag }
}

#[cfg(Py_3_12)]
#[expect(unsafe_code, reason = "an iterator would touch each value, to count a reference to it")]
fn identity_stamp(dict: &Bound<'_, PyDict>) -> u64 {
    use std::hash::Hasher;
    use std::ptr::null_mut;

    use pyo3::ffi::PyDict_Next;
    use rustc_hash::FxHasher;

    pyo3::sync::critical_section::with_critical_section(dict, || {
        let (mut hasher, mut position, mut value) = (FxHasher::default(), 0, null_mut());
        // SAFETY: It is a dict, and no other thread can change it. Its values are not dereferenced.
        while unsafe { PyDict_Next(dict.as_ptr(), &mut position, null_mut(), &mut value) } != 0 {
            hasher.write_usize(value.addr());
        }
        hasher.finish()
    })
}
