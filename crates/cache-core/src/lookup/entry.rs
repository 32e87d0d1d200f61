//! A hit that the host has yet to accept or reject.

use std::time::Duration;

use crate::{Dependencies, Origin, Overload, Search};

/// An entry that has passed its checks, and waits for the host's verdict.
#[derive(Debug)]
#[must_use = "only an accepted entry counts as a hit"]
pub struct Entry {
    pub(super) search: Search,
    pub(super) dependencies: Dependencies,
    pub(super) compile_time: Duration,
    pub(super) checksum: u128,
    pub(super) is_remote: bool,
}

impl Entry {
    /// What it was built from. Each of these has been checked.
    pub fn dependencies(&self) -> &Dependencies {
        &self.dependencies
    }

    /// Sets how much time the hit saves. By default that is how long its compile took, which
    /// counts a callee twice if it has an entry of its own.
    pub fn saving(self, time: Duration) -> Self {
        Self { compile_time: time, ..self }
    }

    /// Reports the hit. `artifact` is what the host made of the payload.
    pub fn accept<A>(self, artifact: A) -> Overload<A> {
        let Self { search, dependencies, compile_time, is_remote, .. } = self;
        search.report().hit(compile_time, is_remote);
        Overload { artifact, dependencies, compile_time, origin: Origin::Loaded }
    }

    /// Says why the payload cannot be used. The search goes on with the next entry, in this layer or
    /// a later one, and at last comes to a pending compile.
    pub fn reject(self, reason: impl Into<String>) -> Search {
        self.search.rejecting(self.checksum, reason.into())
    }
}
