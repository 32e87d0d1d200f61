//! Writing entries and manifests.

use std::time::Duration;

use super::request::{Fault, Request};
use crate::format::{Entry, Head, Kind, Manifest, Record, Subject, seal, sign};
use crate::key::DependencySet;
use crate::store::Layer;
use crate::{Access, Error, RemoteLayer, Saved, Upload};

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

    /// Gives a sealed entry to the local layer and to the remote.
    pub(super) fn store_entry(&self, entry: Vec<u8>, set: &DependencySet) -> Saved {
        let len = entry.len();
        let kept = self.store.local().map(|local| self.publish(local, &entry, set));
        let sent = self.store.writable_remote().map(|(to, queue)| self.send(to, queue, entry, set));
        match kept.into_iter().chain(sent).reduce(Result::or) {
            None => Saved::Skipped,
            Some(Err(error)) => Saved::Failed(error),
            Some(Ok(())) => {
                self.report().saved(len);
                Saved::Stored
            }
        }
    }

    /// Signs and publishes in the background. Only what this process has compiled comes here.
    fn send(
        &self,
        remote: &Layer,
        queue: &dyn RemoteLayer,
        mut entry: Vec<u8>,
        set: &DependencySet,
    ) -> Result<(), Error> {
        let (request, remote, set, bytes) =
            (self.clone(), remote.clone(), set.clone(), entry.len());
        let write = Box::new(move || {
            if let Some(keyring) = &remote.keyring {
                sign(&mut entry, &request.base_key.with_set(&set), keyring);
            }
            // A failure is reported there.
            let _ = request.publish(&remote, &entry, &set);
        });
        let queued = queue.enqueue(Upload { base_key: self.base_key, bytes, write });
        queued.inspect_err(|error| self.report().remote_failed(error))
    }

    /// Puts a sealed entry in a layer, then lists it in that layer's manifest. Reports a failure.
    pub(super) fn publish(
        &self,
        layer: &Layer,
        entry: &[u8],
        set: &DependencySet,
    ) -> Result<(), Error> {
        let published = layer.backend.put(self.address(self.base_key.with_set(set)), entry);
        published
            .and_then(|()| if set.is_empty() { Ok(()) } else { self.add_to_manifest(layer, set) })
            .inspect_err(|error| match layer.is_remote() {
                true => self.report().remote_failed(error),
                false => self.report().failed("save", error),
            })
    }

    /// Two writers without a lock can lose one's update. That costs a compile and cannot give wrong
    /// code, since an entry's own key covers its dependencies.
    fn add_to_manifest(&self, layer: &Layer, set: &DependencySet) -> Result<(), Error> {
        let stored = match self.read(layer, self.base_key, Access::Inspect) {
            // Other machines' sets must not be lost to one failed read.
            Err(Fault::Backend(error)) if layer.is_remote() => return Err(error),
            stored => stored.ok().flatten(),
        };
        let mut manifest = self.manifest(stored);
        manifest.add(set);
        self.put_manifest(layer, &manifest)
    }

    /// Marks the local manifest, so that nobody waits for the next compile. An entry under the base
    /// key stays, unless it is one that the host has `rejected`.
    pub(super) fn note_refusal(&self, rejected: &[u128]) {
        let Some(local) = self.store.local() else { return };
        let stored = self.read(local, self.base_key, Access::Inspect).ok().flatten();
        if !stored
            .as_ref()
            .is_some_and(|it| it.kind == Kind::Entry && !rejected.contains(&it.checksum))
        {
            // If this fails, workers go on taking turns.
            let _ = self.put_manifest(local, &Manifest { refused: true, ..self.manifest(stored) });
        }
    }

    /// A manifest of this overload with the sets of `stored`, if that is one.
    fn manifest(&self, stored: Option<Record>) -> Manifest<'_> {
        let sets = stored.and_then(|record| Some(record.body::<Manifest<'_>>().ok()?.sets));
        Manifest::new(Subject::new(&self.unit, &self.inputs), sets.unwrap_or_default())
    }

    fn put_manifest(&self, layer: &Layer, manifest: &Manifest<'_>) -> Result<(), Error> {
        let head = Head { key: self.base_key, compile_nanos: 0 };
        let mut record = seal(Kind::Manifest, Vec::new(), &head, manifest)?;
        if let Some(keyring) = &layer.keyring {
            sign(&mut record, &self.base_key, keyring);
        }
        layer.backend.put(self.address(self.base_key), &record)
    }
}
