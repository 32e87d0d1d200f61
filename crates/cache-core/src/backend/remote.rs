//! What the driver needs of a layer that other machines share.

use std::fmt;
use std::sync::Arc;

use crate::{Backend, Error, Key, Keyring};

/// The last layer of a [`Store`](crate::Store). `jitkit-cache-remote` makes one of any backend.
///
/// The driver signs what goes there, and checks the signature of what comes back.
pub trait RemoteLayer: fmt::Debug + Send + Sync {
    /// Where the records are.
    fn backend(&self) -> Arc<dyn Backend>;

    /// The keys that sign its records.
    fn keyring(&self) -> Keyring;

    /// Whether nothing may be written to it.
    fn is_read_only(&self) -> bool;

    /// Arranges for `upload` to [run](Upload::run), without keeping the compiler waiting.
    fn enqueue(&self, upload: Upload) -> Result<(), Error>;
}

/// An entry that is still to be signed and written to a remote.
pub struct Upload {
    pub(crate) base_key: Key,
    pub(crate) bytes: usize,
    pub(crate) write: Box<dyn FnOnce() + Send>,
}

impl Upload {
    /// The key of its overload. Uploads that share one should run one after another, since each
    /// may rewrite the overload's manifest.
    pub fn base_key(&self) -> Key {
        self.base_key
    }

    /// How much memory it holds until it has run.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Signs and writes the entry. A failure is reported as an [`Event`](crate::Event).
    pub fn run(self) {
        (self.write)();
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upload({}, {} bytes)", self.base_key, self.bytes)
    }
}
