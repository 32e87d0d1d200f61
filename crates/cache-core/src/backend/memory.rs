//! A backend that lasts as long as the process.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Address, Backend, Blob, Error, Key, Lock, UnitId};

/// Keeps records in memory, without a size limit. Clones share their contents.
#[derive(Clone, Default)]
pub struct MemoryBackend(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    units: BTreeMap<UnitId, BTreeMap<Key, Arc<[u8]>>>,
    locked: HashSet<Key>,
}

impl MemoryBackend {
    /// An empty backend.
    pub fn new() -> Self {
        Self::default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        // No operation leaves the state half changed.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for MemoryBackend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let state = self.state();
        let record = state.units.get(address.unit).and_then(|unit| unit.get(&address.key));
        Ok(record.cloned().map(Blob::from_owner))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        let record = record.into();
        self.state().units.entry(address.unit.clone()).or_default().insert(address.key, record);
        Ok(())
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        if let Some(unit) = self.state().units.get_mut(address.unit) {
            unit.remove(&address.key);
        }
        Ok(())
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let state = self.state();
        Ok(state
            .units
            .get(unit)
            .into_iter()
            .flat_map(BTreeMap::keys)
            .copied()
            .take(limit)
            .collect())
    }

    fn try_lock(&self, address: Address<'_>) -> Lock {
        if self.state().locked.insert(address.key) {
            Lock::Held(Box::new(Held { backend: self.clone(), key: address.key }))
        } else {
            Lock::Busy
        }
    }
}

impl fmt::Debug for MemoryBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryBackend").finish_non_exhaustive()
    }
}

#[derive(Debug)]
struct Held {
    backend: MemoryBackend,
    key: Key,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.backend.state().locked.remove(&self.key);
    }
}
