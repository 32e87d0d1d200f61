//! Storing an overload.

use super::Request;
use crate::format::{Entry, Head, Kind, Manifest, Subject, seal};
use crate::key::DependencySet;
use crate::store::{Layer, Role};
use crate::{Access, CacheImpl, Error, Overload, Saved};

impl<I: CacheImpl> Request<'_, I> {
    pub(crate) fn save(&self, overload: &Overload<I::Artifact>) -> Saved {
        if let Some(reason) = overload.dependencies.refusal() {
            return Saved::Refused(reason.into());
        }
        if let Err(reason) = self.cache_impl.check_cachable(&overload.artifact) {
            return Saved::Refused(reason);
        }
        // One probe finds a compiler that records lookups but cannot repeat them, and so never hits.
        if let Some((lookup, _)) = overload.dependencies.iter().next()
            && let Err(cause) = self.cache_impl.resolve(lookup)
        {
            return Saved::Refused(format!("{lookup} cannot be looked up again: {cause}"));
        }
        let writable = || self.report.store.layers().iter().filter(|it| it.role != Role::ReadOnly);
        if writable().next().is_none() {
            return Saved::Skipped;
        }
        let entry = match self.entry(overload) {
            Ok(entry) => entry,
            Err(reason) => return Saved::Refused(reason),
        };

        let results = writable().map(|it| self.publish(it, &entry, overload.dependencies.set()));
        match results.reduce(Result::or) {
            Some(Err(error)) => Saved::Failed(error),
            _ => {
                self.report.saved(entry.len());
                Saved::Stored
            }
        }
    }

    fn entry(&self, overload: &Overload<I::Artifact>) -> Result<Vec<u8>, String> {
        let payload = self.cache_impl.reduce(&overload.artifact).map_err(|it| it.to_string())?;
        let head = Head {
            key: self.base_key.with_dependencies(&overload.dependencies),
            compile_nanos: overload.compile_time.as_nanos().try_into().unwrap_or(u64::MAX),
        };
        let body = Entry {
            subject: Subject::new(self.report.unit, &self.inputs),
            dependencies: overload.dependencies.set(),
        };
        seal(Kind::Entry, payload, &head, &body).map_err(|error| error.to_string())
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
            .inspect_err(|error| self.report.failed("save", error))
    }

    /// Two writers without a lock can lose one's update. That costs a compile and cannot give wrong
    /// code, since an entry's own key covers its dependencies.
    fn add_to_manifest(&self, layer: &Layer, set: &DependencySet) -> Result<(), Error> {
        let stored = self.read(layer, self.base_key, Access::Inspect).ok().flatten();
        let sets = stored.and_then(|record| Some(record.body::<Manifest<'_>>().ok()?.sets));
        let mut manifest = Manifest {
            subject: Subject::new(self.report.unit, &self.inputs),
            sets: sets.unwrap_or_default(),
        };
        manifest.add(set);
        let head = Head { key: self.base_key, compile_nanos: 0 };
        let record = seal(Kind::Manifest, Vec::new(), &head, &manifest)?;
        layer.backend.put(self.address(self.base_key), &record)
    }
}
