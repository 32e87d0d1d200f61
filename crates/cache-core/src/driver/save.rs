//! Storing an overload.

use std::borrow::Cow;

use super::{Fault, Reporter, Request};
use crate::format::{Entry, Head, Kind, Manifest, Subject, seal, sign};
use crate::key::DependencySet;
use crate::store::Layer;
use crate::{Access, CacheImpl, Error, Overload, RawBytes, RemoteLayer, Saved, Upload};

impl<I: CacheImpl> Request<'_, I> {
    pub(crate) fn save(&self, overload: &Overload<I::Artifact>) -> Saved {
        if let Some(reason) = overload.dependencies.refusal() {
            return Saved::Uncachable(reason.into());
        }
        if let Err(reason) = self.cache_impl.check_cachable(&overload.artifact) {
            return Saved::Uncachable(reason);
        }
        // One probe finds a compiler that records lookups but cannot repeat them, and so never hits.
        if let Some((lookup, _)) = overload.dependencies.iter().next()
            && let Err(cause) = self.cache_impl.resolve(lookup)
        {
            return Saved::Uncachable(format!("{lookup} cannot be looked up again: {cause}"));
        }
        let store = self.report.store;
        let remote = store.writable_remote();
        if store.local().is_none() && remote.is_none() && !self.is_verifying() {
            return Saved::Skipped;
        }
        let entry = match self.cache_impl.reduce(&overload.artifact) {
            Ok(payload) if self.is_verifying() && self.verify(&payload) => return Saved::Stored,
            Ok(payload) => self.entry(payload, overload).map_err(|error| error.to_string()),
            Err(cause) => Err(cause.to_string()),
        };
        let entry = match entry {
            Ok(entry) => entry,
            Err(reason) => return Saved::Uncachable(reason),
        };

        let (len, set) = (entry.len(), overload.dependencies.set());
        let kept = store.local().map(|local| self.publish(local, &entry, set));
        let sent = remote.map(|remote| self.send(remote, entry, set));
        match kept.into_iter().chain(sent).reduce(Result::or) {
            None => Saved::Skipped,
            Some(Err(error)) => Saved::Failed(error),
            Some(Ok(())) => {
                self.report.saved(len);
                Saved::Stored
            }
        }
    }

    fn entry(&self, payload: Vec<u8>, overload: &Overload<I::Artifact>) -> Result<Vec<u8>, Error> {
        let head = Head {
            key: self.base_key.with_dependencies(&overload.dependencies),
            compile_nanos: overload.compile_time.as_nanos().try_into().unwrap_or(u64::MAX),
        };
        let body = Entry {
            subject: Subject::new(self.report.unit, &self.inputs),
            dependencies: overload.dependencies.set(),
        };
        seal(Kind::Entry, payload, &head, &body)
    }

    /// Signs and publishes in the background. Only what this process has compiled comes here.
    fn send(
        &self,
        (remote, queue): (&Layer, &dyn RemoteLayer),
        mut entry: Vec<u8>,
        set: &DependencySet,
    ) -> Result<(), Error> {
        let (store, unit) = (self.report.store.clone(), self.report.unit.clone());
        let (remote, inputs, set) = (remote.clone(), self.inputs.as_ref().clone(), set.clone());
        let bytes = entry.len();
        let write = Box::new(move || {
            let report =
                Reporter { store: &store, unit: &unit, signature: inputs.signature_text() };
            let request = Request::new(report, Cow::Borrowed(&inputs), &RawBytes);
            if let Some(keyring) = &remote.keyring {
                sign(&mut entry, &request.base_key.with_set(&set), keyring);
            }
            // A failure is reported there.
            let _ = request.publish(&remote, &entry, &set);
        });
        queue
            .enqueue(Upload { base_key: self.base_key, bytes, write })
            .inspect_err(|error| self.report.remote_failed(error))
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
                true => self.report.remote_failed(error),
                false => self.report.failed("save", error),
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
        let sets = stored.and_then(|record| Some(record.body::<Manifest<'_>>().ok()?.sets));
        let mut manifest = Manifest {
            subject: Subject::new(self.report.unit, &self.inputs),
            sets: sets.unwrap_or_default(),
        };
        manifest.add(set);
        let head = Head { key: self.base_key, compile_nanos: 0 };
        let mut record = seal(Kind::Manifest, Vec::new(), &head, &manifest)?;
        if let Some(keyring) = &layer.keyring {
            sign(&mut record, &self.base_key, keyring);
        }
        layer.backend.put(self.address(self.base_key), &record)
    }
}
