//! All that threads share, under the one lock.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::declaration::Declaration;
use super::slab::Slab;
use crate::Snapshot;

pub(super) struct Registry {
    slabs: Vec<&'static Slab>,
    /// Those whose threads have ended.
    idle: Vec<&'static Slab>,
    /// What is not counted in slabs.
    pub(super) table: Snapshot,
    /// What tells this process's dump from that of another with the same id, once it has one.
    pub(super) dump_name: Option<String>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    slabs: Vec::new(),
    idle: Vec::new(),
    table: Snapshot { families: BTreeMap::new(), samples: None },
    dump_name: None,
});

/// Only for a caller that knows the handlers of `fork` to be installed, since a child could
/// otherwise inherit the lock held. Any other calls `process::registry`.
pub(super) fn lock() -> MutexGuard<'static, Registry> {
    // No user's code runs under it, and no update leaves it unusable.
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Registry {
    pub(super) fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.table.clone();
        for slab in &self.slabs {
            *snapshot.family_mut(slab.family) += &slab.read();
        }
        snapshot
    }

    pub(super) fn lend(&mut self, family: &Declaration) -> &'static Slab {
        let fits = |slab: &&Slab| (slab.family, slab.reasons) == (family.name, family.reasons);
        if let Some(index) = self.idle.iter().rposition(fits) {
            return self.idle.swap_remove(index);
        }
        let slab = Slab::leak(family.name, family.reasons);
        self.slabs.push(slab);
        slab
    }

    pub(super) fn take_back(&mut self, slab: &'static Slab) {
        self.idle.push(slab);
    }

    /// Only for a forked child, in which no other thread can be counting.
    #[cfg(unix)]
    pub(super) fn clear(&mut self) {
        self.slabs.iter().for_each(|slab| slab.clear());
        self.table = Snapshot::default();
        self.dump_name = None;
    }
}
