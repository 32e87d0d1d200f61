//! What the driver needs of a layer that other machines share.

use std::fmt;
use std::sync::Arc;

use crate::{Address, Backend, Error, Keyring, Upload};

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

    /// Called for each record that a lookup asks any layer for, or that a compile makes. A remote
    /// that prefetches learns from it what the program uses.
    fn note_use(&self, address: Address<'_>) {
        let _ = address;
    }
}

/// Marks the local entries that have not reached the remote, so that a later process can upload
/// them.
pub trait Outbox: fmt::Debug + Send + Sync {
    /// Marks an entry, which is about to be written.
    fn mark(&self, address: Address<'_>) -> Result<(), Error>;

    /// Removes the mark, if there is one.
    fn unmark(&self, address: Address<'_>);

    /// Removes the mark of a missing entry, unless a process may still be writing that entry.
    /// Returns whether the mark was removed.
    fn abandon(&self, address: Address<'_>) -> bool;

    /// Calls `visit` with each marked address until `visit` returns `false`. Does nothing if
    /// another process is draining the outbox.
    fn drain(&self, visit: &mut dyn FnMut(Address<'_>) -> bool);
}
