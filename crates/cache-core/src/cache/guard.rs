//! The right to compile an overload.

use std::time::Instant;

use crate::driver::HeldLock;
use crate::{Dependencies, Miss, Origin, Overload};

/// Makes others who want the same overload wait, until it is dropped.
///
/// It stays on its thread. While that thread has a guard it waits for no other, so functions that
/// call each other cannot deadlock.
#[derive(Debug)]
#[must_use = "dropping the guard lets others start the same compile"]
pub struct CompileGuard {
    miss: Miss,
    started: Instant,
    _lock: Option<HeldLock>,
}

impl CompileGuard {
    pub(crate) fn new(miss: Miss, lock: Option<HeldLock>) -> Self {
        Self { miss, started: Instant::now(), _lock: lock }
    }

    /// Why there is something to compile.
    pub fn miss(&self) -> &Miss {
        &self.miss
    }

    /// The overload to save, with the time since the guard was made as its compile time.
    pub fn overload<A>(&self, artifact: A, dependencies: Dependencies) -> Overload<A> {
        let origin = Origin::Compiled(self.miss.clone());
        Overload { artifact, dependencies, compile_time: self.started.elapsed(), origin }
    }
}
