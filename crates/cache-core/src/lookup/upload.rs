//! Getting entries to the remote: those just compiled, and those that earlier processes left marked.

use std::fmt;

use serde::Deserialize;

use super::request::{Fault, Request};
use crate::format::{Kind, Record, Subject, Unreadable};
use crate::key::DependencySet;
use crate::report::Reporter;
use crate::store::Layer;
use crate::{Access, Address, Error, ErrorKind, Key, Store, Unit};

/// Work for a remote's uploader.
pub struct Upload(Work);

enum Work {
    Entry {
        request: Request,
        set: DependencySet,
        len: usize,
        /// `None` if it is to be read from the local layer.
        record: Option<Vec<u8>>,
        is_kept_locally: bool,
    },
    /// Every entry that is marked in the store's outbox.
    Backlog(Store),
}

impl Upload {
    pub(super) fn entry(
        request: &Request,
        record: Vec<u8>,
        set: &DependencySet,
        is_kept_locally: bool,
    ) -> Self {
        let (request, set, len) = (request.clone(), set.clone(), record.len());
        Self(Work::Entry { request, set, len, record: Some(record), is_kept_locally })
    }

    pub(crate) fn backlog(store: Store) -> Self {
        Self(Work::Backlog(store))
    }

    /// The key of its overload, or `None` for the backlog that other processes have left. Uploads
    /// that share a key should run one after another, since each may rewrite the same manifest.
    pub fn base_key(&self) -> Option<Key> {
        match &self.0 {
            Work::Entry { request, .. } => Some(request.base_key),
            Work::Backlog(_) => None,
        }
    }

    /// The size of its entry.
    pub fn bytes(&self) -> usize {
        if let Work::Entry { len, .. } = self.0 { len } else { 0 }
    }

    /// Drops the entry's bytes if they can be read from the local layer later. Returns whether they
    /// were dropped.
    pub fn free_memory(&mut self) -> bool {
        match &mut self.0 {
            Work::Entry { is_kept_locally: false, .. } => return false,
            Work::Entry { record, .. } => *record = None,
            Work::Backlog(_) => {}
        }
        true
    }

    /// Signs and writes the entry. A failure is reported as an [`Event`](crate::Event).
    pub fn run(self) {
        match self.0 {
            Work::Entry { request, set, record, .. } => {
                let address = request.address(request.base_key.with_set(&set));
                let sent = match record {
                    Some(record) => request.upload(&record, &set),
                    None => request.store.upload_marked(address),
                };
                sent.unwrap_or_else(|error| request.report().remote_failed(&error));
            }
            Work::Backlog(store) => store.upload_backlog(),
        }
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upload({:?}, {} bytes)", self.base_key(), self.bytes())
    }
}

impl Request {
    /// Publishes an entry to the remote, and removes its mark unless it is worth another try.
    fn upload(&self, record: &[u8], set: &DependencySet) -> Result<(), Error> {
        let key = self.base_key.with_set(set);
        let sent = self.publish(self.store.writable_layer()?, record, set);
        if sent.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::TooLarge) {
            self.store.outbox().inspect(|outbox| outbox.unmark(self.address(key)));
        }
        sent.inspect(|()| self.report().uploaded(key))
    }
}

/// A local entry, with all that it takes to publish it elsewhere.
struct Stored {
    request: Request,
    record: Record,
    set: DependencySet,
}

impl Store {
    /// Makes sure that the remote has the entry at `address`, and lists it in its manifest. The
    /// entry comes from the local layer or a trusted read-only one. Returns whether it had to be
    /// uploaded.
    ///
    /// Calls for the entries of one unit should take turns, since they may rewrite one manifest.
    ///
    /// # Errors
    ///
    /// Of the kind `Damaged` if there is no intact entry at `address`, and otherwise the remote's.
    pub fn push(&self, address: Address<'_>) -> Result<bool, Error> {
        let remote = self.writable_layer()?;
        let Stored { request, record, set } = self.stored(address)?.ok_or_else(|| gone(address))?;
        match request.read(remote, address.key, Access::Inspect) {
            Ok(Some(theirs)) if theirs.kind == Kind::Entry => {
                request.add_to_manifest(remote, &set)?;
                self.outbox().inspect(|outbox| outbox.unmark(address));
                Ok(false)
            }
            Err(Fault::Backend(error)) => Err(error),
            _ => request.upload(record.as_bytes(), &set).map(|()| true),
        }
    }

    fn upload_backlog(&self) {
        let Some(outbox) = self.outbox() else { return };
        let unit = Unit::new("jitkit", "", "earlier uploads");
        let report = Reporter { store: self, unit: &unit, signature: None };
        outbox.drain(&mut |address| {
            let sent = self.upload_marked(address).inspect_err(|error| report.remote_failed(error));
            sent.err().is_none_or(|error| error.kind() != ErrorKind::Paused)
        });
    }

    fn upload_marked(&self, address: Address<'_>) -> Result<(), Error> {
        match self.stored(address) {
            Ok(Some(Stored { request, record, set })) => request.upload(record.as_bytes(), &set),
            Err(error) if error.kind() != ErrorKind::Damaged => Err(error),
            _ if self.outbox().is_none_or(|outbox| outbox.abandon(address)) => Err(gone(address)),
            _ => Ok(()),
        }
    }

    fn writable_layer(&self) -> Result<&Layer, Error> {
        let none = || Error::new(ErrorKind::Denied, "there is no remote that can be written to");
        self.writable_remote().map(|(layer, _)| layer).ok_or_else(none)
    }

    /// Reads the entry at `address` for an upload. It is about to be signed, so only layers that
    /// are trusted without a signature are read.
    fn stored(&self, address: Address<'_>) -> Result<Option<Stored>, Error> {
        #[derive(Deserialize)]
        struct Body {
            subject: Subject<'static>,
            dependencies: DependencySet,
        }
        let damaged = |why: Unreadable| {
            Error::new(ErrorKind::Damaged, format_args!("{address} cannot be uploaded: {why}"))
        };
        for layer in self.layers().iter().filter(|layer| layer.keyring.is_none()) {
            let Some(blob) = layer.backend.get_for(address, Access::Inspect)? else { continue };
            let record = Record::check(blob, &address.key, None).map_err(damaged)?;
            let Body { subject, dependencies: set } = record.body().map_err(damaged)?;
            let (unit, inputs) = subject.into_parts();
            return Ok(Some(Stored {
                request: Request::new(self.clone(), unit, inputs),
                record,
                set,
            }));
        }
        Ok(None)
    }
}

fn gone(address: Address<'_>) -> Error {
    let why = format_args!("{address} was evicted or damaged before it could be uploaded");
    Error::new(ErrorKind::Damaged, why)
}
