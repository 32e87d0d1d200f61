//! One lookup, which Python takes step by step.

use std::mem;
use std::sync::Mutex;

use jitkit_cache::{Dependencies, Entry, Fingerprint, Pending, Question, Saved, Search, Step};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::workers;
use crate::lock;

/// A dependency's name, and the digest of what it found.
type Dependency = (String, [u8; 32]);

#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct Lookup(Mutex<State>);

enum State {
    Searching(Search),
    Asking(Question),
    Found(Entry),
    Pending(Pending),
    Closed,
}

/// What a step comes to. Python tells these apart by their types.
#[derive(IntoPyObject)]
enum Progress<'py> {
    Hit(Bound<'py, PyBytes>),
    /// The reason, and whether the overload is new to the cache.
    Miss(String, bool),
    /// The dependency to [answer](Lookup::answer) for.
    Ask(String),
}

#[pymethods]
impl Lookup {
    /// Goes on with the search. `None` follows a short wait for someone else's compile.
    fn step<'py>(&self, py: Python<'py>) -> PyResult<Option<Progress<'py>>> {
        let State::Searching(search) = self.take() else { return Err(out_of_turn()) };
        let (state, progress) = match py.detach(|| search.step()) {
            Step::Busy(search) => (State::Searching(search), None),
            Step::Ask(question) => {
                let dependency = question.dependency().into();
                (State::Asking(question), Some(Progress::Ask(dependency)))
            }
            Step::Done(jitkit_cache::Lookup::Hit(payload, entry)) => {
                (State::Found(entry), Some(Progress::Hit(PyBytes::new(py, &payload))))
            }
            Step::Done(jitkit_cache::Lookup::Miss(pending)) => {
                let miss = Progress::Miss(pending.miss().to_string(), pending.miss().is_new());
                (State::Pending(pending), Some(miss))
            }
        };
        *lock(&self.0) = state;
        Ok(progress)
    }

    /// The digest that the dependency that was asked for had when it was saved.
    fn recorded(&self) -> Option<[u8; 32]> {
        let State::Asking(question) = &*lock(&self.0) else { return None };
        question.recorded().map(|fingerprint| *fingerprint.as_bytes())
    }

    /// Gives the digest of the dependency that was asked for, or else why it has none.
    fn answer(&self, digest: Option<[u8; 32]>, error: &str, description: String) -> PyResult<()> {
        let State::Asking(question) = self.take() else { return Err(out_of_turn()) };
        let found =
            digest.map(|digest| Some(Fingerprint::from_bytes(digest))).ok_or_else(|| error.into());
        *lock(&self.0) = State::Searching(question.described(description).answer(found));
        Ok(())
    }

    fn dependencies(&self) -> Vec<Dependency> {
        let State::Found(entry) = &*lock(&self.0) else { return Vec::new() };
        let found = entry.dependencies().iter();
        found.filter_map(|(name, digest)| Some((name.into(), *digest?.as_bytes()))).collect()
    }

    fn accept(&self, py: Python<'_>, saved_seconds: Option<f64>) -> PyResult<()> {
        let State::Found(mut entry) = self.take() else { return Err(out_of_turn()) };
        if let Some(seconds) = saved_seconds {
            entry =
                entry.saving(std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default());
        }
        py.detach(|| entry.accept(()));
        Ok(())
    }

    fn reject(&self, reason: String) -> PyResult<()> {
        let State::Found(entry) = self.take() else { return Err(out_of_turn()) };
        *lock(&self.0) = State::Searching(entry.reject(reason));
        Ok(())
    }

    fn adopt(&self) {
        if let State::Pending(pending) = &mut *lock(&self.0) {
            pending.adopt();
        }
    }

    fn wants_payload(&self) -> bool {
        matches!(&*lock(&self.0), State::Pending(pending) if pending.wants_payload())
    }

    /// Returns the reason, if the entry is too large to be cached.
    fn save(
        &self,
        py: Python<'_>,
        data: &[u8],
        found: Vec<Dependency>,
        in_worker: bool,
    ) -> PyResult<Option<String>> {
        let State::Pending(pending) = self.take() else { return Err(out_of_turn()) };
        let mut dependencies = Dependencies::new();
        for (name, digest) in found {
            dependencies.record(&name, Some(Fingerprint::from_bytes(digest)));
        }
        Ok(py.detach(|| match pending.save(data.into(), &dependencies) {
            Saved::Uncachable(reason) => Some(reason),
            _ => {
                workers::finish_briefly_if_worker(in_worker);
                None
            }
        }))
    }

    fn refuse(&self, py: Python<'_>, reason: String) -> PyResult<()> {
        let State::Pending(pending) = self.take() else { return Err(out_of_turn()) };
        py.detach(|| pending.refuse(reason));
        Ok(())
    }

    /// Releases the lock, if it is held.
    fn close(&self) {
        drop(self.take());
    }
}

impl Lookup {
    pub(super) fn new(search: Search) -> Self {
        Self(Mutex::new(State::Searching(search)))
    }

    fn take(&self) -> State {
        mem::replace(&mut lock(&self.0), State::Closed)
    }
}

/// `jitkit.cache` checks the order of calls, so only threads that share a lookup get here.
fn out_of_turn() -> PyErr {
    PyRuntimeError::new_err("two threads used one lookup at the same time")
}
