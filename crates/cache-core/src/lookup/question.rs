//! Asking the host for the present value of a dependency.

use super::walk::Answer;
use crate::{BoxError, Fingerprint, Search};

/// A search that needs to know what a dependency is now.
#[derive(Debug)]
#[must_use]
pub struct Question {
    search: Search,
    dependency: String,
    recorded: Option<Fingerprint>,
    description: Option<String>,
}

impl Question {
    pub(super) fn new(search: Search, dependency: String, recorded: Option<Fingerprint>) -> Self {
        Self { search, dependency, recorded, description: None }
    }

    /// The lookup that a compile [recorded](crate::Dependencies::record).
    pub fn dependency(&self) -> &str {
        &self.dependency
    }

    /// What it found then.
    pub fn recorded(&self) -> Option<Fingerprint> {
        self.recorded
    }

    /// Sets the name of the dependency as a miss shows it.
    pub fn described(self, description: String) -> Self {
        Self { description: Some(description), ..self }
    }

    /// Says what the lookup finds now. An error is a miss.
    pub fn answer(self, found: Result<Option<Fingerprint>, BoxError>) -> Search {
        let Self { search, dependency, description, .. } = self;
        let found = found.map_err(|cause| cause.to_string());
        search.with_answer(dependency, Answer { found, description })
    }
}
