//! Faults to plant, one for each thing that the harness claims to catch. The product has no hook for
//! them: they are in the toy compiler, or in a wrapper around the real backend.

use std::{fs, mem};

use jitkit_cache::{
    Address, Backend, Blob, DirBackend, Error, Key, Lock, Settings, StoreBuilder, UnitId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Plant {
    /// The compiler does not record a global that it uses.
    ForgottenDependency,
    /// The backend never releases a lock.
    LeakedLock,
    /// The backend panics when a write fails.
    Panic,
    /// The backend leaves a file behind when a write fails.
    Litter,
    /// The backend drops what it is given.
    Amnesia,
}

impl Plant {
    pub(crate) fn plant_in(self, store: StoreBuilder, settings: &Settings) -> StoreBuilder {
        let in_force = settings.in_force().expect("settings that have opened");
        match DirBackend::open(&in_force.roots[0], in_force.dir_options) {
            Ok(real) => store.local(Faulty { real, plant: self }),
            _ => store,
        }
    }
}

#[derive(Debug)]
struct Faulty {
    real: DirBackend,
    plant: Plant,
}

impl Backend for Faulty {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.real.get(address)
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        if self.plant == Plant::Amnesia {
            return Ok(());
        }
        self.real.put(address, record).inspect_err(|error| match self.plant {
            Plant::Panic => panic!("planted: {error}"),
            Plant::Litter => drop(fs::write(self.real.folder().join("tmp/litter"), "")),
            _ => {}
        })
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.real.remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.real.list(unit, limit)
    }

    fn try_lock(&self, address: Address<'_>) -> Lock {
        match self.real.try_lock(address) {
            Lock::Held(lock) if self.plant == Plant::LeakedLock => {
                mem::forget(lock);
                Lock::Held(Box::new(()))
            }
            lock => lock,
        }
    }
}
