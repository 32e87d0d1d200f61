//! The [`Backend`] trait: storage for records, by address.

pub mod conformance;
mod memory;
mod remote;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub use memory::MemoryBackend;
pub use remote::{Outbox, RemoteLayer};

use crate::{Blob, Error, Key, UnitId};

/// The place of one record. It displays as `unit/key`, which is safe as a path, a URL or a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    /// The unit that the record is filed under.
    pub unit: &'a UnitId,
    /// The record's key.
    pub key: Key,
}

impl Address<'_> {
    /// Reads back what an address displays as. Neither part can lead out of a folder.
    pub fn parse(text: &str) -> Option<(UnitId, Key)> {
        let (unit, key) = text.split_once('/')?;
        UnitId::parse(unit).zip(Key::from_hex(key))
    }
}

impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.unit, self.key)
    }
}

/// Storage for records, which are opaque bytes to it.
///
/// A backend may lose or damage what it holds: the driver checks all that it reads. Run
/// [`conformance::check`] on a new one.
pub trait Backend: fmt::Debug + Send + Sync {
    /// Reads a record, or returns `None` if there is none.
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error>;

    /// Stores a record atomically: a reader sees the whole old record or the whole new one.
    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error>;

    /// Removes a record. It is no error if there is none.
    fn remove(&self, address: Address<'_>) -> Result<(), Error>;

    /// The keys of a unit's records, `limit` at most. Misses are explained best if it favours
    /// recent ones. A remote needs no listing, and may fail as `Unsupported`.
    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error>;

    /// Like [`get`](Self::get), for a backend that can make use of knowing why the record is read.
    fn get_for(&self, address: Address<'_>, access: Access) -> Result<Option<Blob>, Error> {
        let _ = access;
        self.get(address)
    }

    /// Reads the last `len` bytes of a record, or all of a shorter one, and gives its whole length.
    /// This does not count as a use of the record.
    ///
    /// A miss is explained from the metadata at the ends of its unit's records. A local backend
    /// should read only that part, so that large entries do not make a miss slow.
    fn get_tail(&self, address: Address<'_>, len: usize) -> Result<Option<(Vec<u8>, u64)>, Error> {
        let record = self.get_for(address, Access::Inspect)?;
        Ok(record.map(|all| (all[all.len().saturating_sub(len)..].to_vec(), all.len() as u64)))
    }

    /// Tries, without waiting, to become the only one who compiles for `address`.
    ///
    /// Locks only save work, so a backend need not have them.
    fn try_lock(&self, address: Address<'_>) -> Lock {
        let _ = address;
        Lock::Unavailable
    }

    /// The folder of a unit's records, if the backend keeps files.
    fn path(&self, unit: &UnitId) -> Option<PathBuf> {
        let _ = unit;
        None
    }
}

/// Why a record is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// To use its bytes.
    Copy,
    /// To map its file, so the bytes need not be copied.
    Map,
    /// To inspect it. This does not count as a use, so it must not delay the record's eviction.
    Inspect,
}

/// The result of [`Backend::try_lock`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Lock {
    /// The caller holds the lock until it drops this value.
    Held(Box<dyn fmt::Debug + Send>),
    /// Another thread or process holds it.
    Busy,
    /// There are no locks here, or none just now.
    Unavailable,
}

impl<B: Backend + ?Sized> Backend for Arc<B> {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        (**self).get(address)
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        (**self).put(address, record)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        (**self).remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        (**self).list(unit, limit)
    }

    fn get_for(&self, address: Address<'_>, access: Access) -> Result<Option<Blob>, Error> {
        (**self).get_for(address, access)
    }

    fn get_tail(&self, address: Address<'_>, len: usize) -> Result<Option<(Vec<u8>, u64)>, Error> {
        (**self).get_tail(address, len)
    }

    fn try_lock(&self, address: Address<'_>) -> Lock {
        (**self).try_lock(address)
    }

    fn path(&self, unit: &UnitId) -> Option<PathBuf> {
        (**self).path(unit)
    }
}
