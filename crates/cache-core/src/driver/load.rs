//! Looking for an overload, layer by layer.

use std::collections::HashMap;

use super::{Fault, Request};
use crate::format::{Kind, Manifest, Record, Unreadable};
use crate::key::DependencySet;
use crate::store::{Layer, Role};
use crate::{Access, CacheImpl, Change, Dependencies, Fingerprint, Key, Miss, Origin, Overload};

/// The most changed dependencies that a miss names.
const MAX_CHANGES: usize = 8;

/// The search for one overload, and what it has learnt about the reason for a miss.
pub(super) struct Search<'r, 'a, I> {
    request: &'r Request<'a, I>,
    /// What each lookup gives now. Dependency sets mostly repeat each other's lookups.
    resolved: HashMap<String, Result<Option<Fingerprint>, String>>,
    /// The first reason found, which is that of the nearest layer.
    reason: Option<Miss>,
}

impl<'r, 'a, I: CacheImpl> Search<'r, 'a, I> {
    pub(super) fn new(request: &'r Request<'a, I>) -> Self {
        Self { request, resolved: HashMap::new(), reason: None }
    }

    /// Tries each of `layers`, and reports a hit.
    pub(super) fn run(&mut self, layers: &[Layer]) -> Option<Overload<I::Artifact>> {
        if self.request.is_verifying() {
            self.find(layers, |_, _, _, _| Some(()))?;
            self.reason = Some(Miss::Verifying);
            return None;
        }
        self.find(layers, Self::rebuild)
    }

    /// Offers `take` each entry that is valid now, until it makes something of one.
    pub(super) fn find<T>(
        &mut self,
        layers: &[Layer],
        take: impl Fn(&mut Self, &Layer, Record, DependencySet) -> Option<T>,
    ) -> Option<T> {
        // A long wait may lie between two runs.
        self.resolved.clear();
        layers.iter().find_map(|layer| self.try_layer(layer, &take))
    }

    /// Ends a search that found nothing, and reports why.
    pub(super) fn into_miss(self) -> Miss {
        self.request.report.miss(self.reason.unwrap_or_else(|| self.request.explain()))
    }

    fn try_layer<T>(
        &mut self,
        layer: &Layer,
        take: impl Fn(&mut Self, &Layer, Record, DependencySet) -> Option<T>,
    ) -> Option<T> {
        let base_key = self.request.base_key;
        let record = self.read(layer, base_key)?;
        if record.kind == Kind::Entry {
            return take(self, layer, record, DependencySet::new());
        }

        let sets = match record.body::<Manifest<'_>>() {
            Ok(manifest) => manifest.sets,
            Err(unreadable) => return self.fail(layer, base_key, Fault::Unreadable(unreadable)),
        };
        // Several sets can hold at once, where a compile stopped short of what another looked up.
        for set in &sets {
            if !set.iter().all(|(lookup, then)| self.resolve(lookup) == Ok(*then)) {
                continue;
            }
            let entry = self.read(layer, base_key.with_set(set));
            let entry = entry.filter(|record| record.kind == Kind::Entry);
            if let Some(taken) = entry.and_then(|it| take(self, layer, it, set.clone())) {
                return Some(taken);
            }
            self.reason.get_or_insert(Miss::Evicted);
        }
        if self.reason.is_none() {
            self.reason = sets.first().map(|newest| self.what_changed(newest));
        }
        None
    }

    fn read(&mut self, layer: &Layer, key: Key) -> Option<Record> {
        let access = if self.request.cache_impl.maps_file() { Access::Map } else { Access::Copy };
        self.request.read(layer, key, access).unwrap_or_else(|fault| self.fail(layer, key, fault))
    }

    fn rebuild(
        &mut self,
        layer: &Layer,
        entry: Record,
        set: DependencySet,
    ) -> Option<Overload<I::Artifact>> {
        if layer.is_remote()
            && let Some(local) = self.request.report.store.local()
        {
            // A failure is reported there, and costs another remote read next time.
            let _ = self.request.publish(local, entry.as_bytes(), &set);
        }
        let compile_time = entry.compile_time;
        match self.request.cache_impl.rebuild(entry.into_payload()) {
            Ok(artifact) => {
                self.request.report.hit(compile_time, layer.is_remote());
                let dependencies = Dependencies::from_set(set);
                Some(Overload { artifact, dependencies, compile_time, origin: Origin::Loaded })
            }
            Err(cause) => {
                self.reason.get_or_insert(Miss::NotRebuilt(cause.to_string()));
                None
            }
        }
    }

    fn fail<T>(&mut self, layer: &Layer, key: Key, fault: Fault) -> Option<T> {
        let reason = match fault {
            // It says nothing of this overload, which the other layers explain better.
            Fault::Backend(error) if layer.is_remote() => {
                self.request.report.remote_failed(&error);
                return None;
            }
            Fault::Backend(error) => {
                self.request.report.failed("load", &error);
                Miss::Unavailable(error.to_string())
            }
            Fault::Unreadable(Unreadable::OtherFormat(version)) => Miss::OtherFormat(version),
            Fault::Unreadable(Unreadable::Unsigned(why)) => {
                self.request.report.untrusted(self.request.address(key), &why);
                Miss::Untrusted(why)
            }
            Fault::Unreadable(Unreadable::Damaged(why)) => {
                let address = self.request.address(key);
                self.request.report.damaged(address, &why);
                if layer.role == Role::Local {
                    // A save would replace it, but a hit in a later layer saves nothing. If someone
                    // has replaced it since the read, this removes a good entry: one more compile.
                    let _ = layer.backend.remove(address);
                }
                Miss::Damaged(why)
            }
        };
        self.reason.get_or_insert(reason);
        None
    }

    fn resolve(&mut self, lookup: &str) -> Result<Option<Fingerprint>, String> {
        if let Some(known) = self.resolved.get(lookup) {
            return known.clone();
        }
        let found = self.request.cache_impl.resolve(lookup).map_err(|cause| cause.to_string());
        self.resolved.insert(lookup.into(), found.clone());
        found
    }

    fn what_changed(&mut self, set: &DependencySet) -> Miss {
        let (mut changes, mut unresolved) = (Vec::new(), None);
        let cache_impl = self.request.cache_impl;
        for (lookup, then) in set {
            match self.resolve(lookup) {
                Ok(now) if now == *then => {}
                Ok(_) => {
                    let change = Change { name: cache_impl.describe(lookup), values: None };
                    if !changes.contains(&change) {
                        changes.push(change);
                    }
                }
                Err(why) => {
                    unresolved.get_or_insert(format!("{}: {why}", cache_impl.describe(lookup)));
                }
            }
            if changes.len() == MAX_CHANGES {
                break;
            }
        }
        match unresolved {
            Some(why) if changes.is_empty() => Miss::Unresolved(why),
            _ => Miss::DependenciesChanged(changes),
        }
    }
}
