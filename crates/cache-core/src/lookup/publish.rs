//! Writing entries and manifests.

use std::time::Duration;

use super::request::{Fault, Request};
use crate::format::{Entry, Head, Kind, Manifest, Record, Subject, pack, seal};
use crate::key::DependencySet;
use crate::store::Layer;
use crate::{Access, Error, ErrorKind, Key, Saved, Upload};

impl Request {
    pub(super) fn seal_entry(
        &self,
        payload: Vec<u8>,
        set: &DependencySet,
        compile_time: Duration,
    ) -> Result<Vec<u8>, Error> {
        let head = Head {
            key: self.base_key.with_set(set),
            compile_nanos: compile_time.as_nanos().try_into().unwrap_or(u64::MAX),
        };
        let body = Entry { subject: Subject::new(&self.unit, &self.inputs), dependencies: set };
        seal(Kind::Entry, payload, &head, &body)
    }

    /// Gives a sealed entry to the local layer and, in the background, to the remote.
    pub(super) fn store_entry(&self, entry: Vec<u8>, set: &DependencySet) -> Saved {
        let (len, address) = (entry.len(), self.address(self.base_key.with_set(set)));
        self.store.note_use(address);
        // Mark the upload as pending first, so that a kill cannot leave an unmarked entry. If the
        // mark cannot be written, the entry most likely cannot be either.
        let marked = self.store.outbox().filter(|outbox| outbox.mark(address).is_ok());
        let kept = self.store_locally(&entry, set);
        let is_kept = matches!(kept, Some(Ok(())));
        if let Some(outbox) = marked.filter(|_| !is_kept) {
            outbox.unmark(address);
        }
        let queued = self.store.writable_remote().map(|(_, queue)| {
            self.report().uploading(address.key);
            let queued = queue.enqueue(Upload::entry(self, entry, set, is_kept));
            queued.inspect_err(|error| self.report().remote_failed(error))
        });
        match kept.into_iter().chain(queued).reduce(Result::or) {
            None => Saved::Skipped,
            Some(Err(error)) => Saved::Failed(error),
            Some(Ok(())) => {
                self.report().saved(len);
                Saved::Stored
            }
        }
    }

    /// Publishes to the local layer, if there is one, and reports a failure.
    pub(super) fn store_locally(
        &self,
        entry: &[u8],
        set: &DependencySet,
    ) -> Option<Result<(), Error>> {
        let kept = self.publish(self.store.local()?, entry, set);
        Some(kept.inspect_err(|error| self.report().failed("save", error)))
    }

    /// Puts a sealed entry in a layer, then lists it in that layer's manifest.
    pub(super) fn publish(
        &self,
        layer: &Layer,
        entry: &[u8],
        set: &DependencySet,
    ) -> Result<(), Error> {
        self.put(layer, self.base_key.with_set(set), entry)?;
        self.add_to_manifest(layer, set)
    }

    fn put(&self, layer: &Layer, key: Key, record: &[u8]) -> Result<(), Error> {
        let Some(keyring) = &layer.keyring else {
            return layer.backend.put(self.address(key), record);
        };
        let cannot_sign = || Error::new(ErrorKind::Denied, "a public key cannot sign");
        layer.backend.put(self.address(key), &pack(record, &key, keyring).ok_or_else(cannot_sign)?)
    }

    /// Adds `set` to the layer's manifest. If two writers do so without a lock, one update may be
    /// lost. That costs a compile but cannot give wrong code, since an entry's key covers its
    /// dependencies.
    pub(super) fn add_to_manifest(&self, layer: &Layer, set: &DependencySet) -> Result<(), Error> {
        if set.is_empty() {
            return Ok(());
        }
        let stored = match self.read(layer, self.base_key, Access::Inspect) {
            // Other machines' sets must not be lost to one failed read.
            Err(Fault::Backend(error)) if layer.is_remote() => return Err(error),
            stored => stored.ok().flatten(),
        };
        let mut manifest = self.manifest(stored);
        if layer.is_remote() && manifest.sets.contains(set) {
            return Ok(());
        }
        manifest.add(set);
        self.put_manifest(layer, &manifest)
    }

    /// Marks the local manifest, so that nobody waits for the next compile. An entry under the base
    /// key stays, unless it is one that the host has `rejected`.
    pub(super) fn note_refusal(&self, rejected: &[u128]) {
        let Some(local) = self.store.local() else { return };
        let stored = self.read(local, self.base_key, Access::Inspect).ok().flatten();
        let is_usable_entry =
            |record: &Record| record.kind == Kind::Entry && !rejected.contains(&record.checksum);
        if !stored.as_ref().is_some_and(is_usable_entry) {
            // If this fails, other processes still wait for each compile of this overload.
            let _ = self.put_manifest(local, &Manifest { refused: true, ..self.manifest(stored) });
        }
    }

    /// A manifest for this overload. It starts with the sets of `stored`, if that record is a
    /// manifest.
    fn manifest(&self, stored: Option<Record>) -> Manifest<'_> {
        let sets = stored.and_then(|record| Some(record.body::<Manifest<'_>>().ok()?.sets));
        Manifest::new(Subject::new(&self.unit, &self.inputs), sets.unwrap_or_default())
    }

    fn put_manifest(&self, layer: &Layer, manifest: &Manifest<'_>) -> Result<(), Error> {
        let head = Head { key: self.base_key, compile_nanos: 0 };
        self.put(layer, self.base_key, &seal(Kind::Manifest, Vec::new(), &head, manifest)?)
    }
}
