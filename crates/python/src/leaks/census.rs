//! The old objects: all that existed before the code under check ran, with their last counts.
//!
//! Each gets a *cushion*: a large number is added to its reference count. So it stays alive and its
//! count can be read at any time, even if the code releases it too often.

use std::collections::hash_map::Entry;

use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::object::Object;

const CUSHION: i64 = 1 << 26;

#[derive(Default)]
pub(super) struct Census {
    /// Each mortal member and its last count, less the cushion. They are mostly sorted by address,
    /// since `changes` is bound by memory access.
    counts: Vec<(Object, i64)>,
    /// The place of each member in `counts`. An immortal one has none.
    places: FxHashMap<Object, Option<u32>>,
    types: FxHashSet<Object>,
    /// Members whose counts are too low to be trusted. They keep their cushions for good.
    pinned: FxHashSet<Object>,
    /// Members that had no reference of their own at the last reading.
    dead: Vec<Object>,
}

impl Census {
    pub(super) fn contains(&self, object: Object) -> bool {
        self.places.contains_key(&object)
    }

    pub(super) fn has_type(&self, class: Object) -> bool {
        self.types.contains(&class)
    }

    pub(super) fn members(&self) -> impl Iterator<Item = Object> {
        self.counts.iter().map(|&(object, _)| object)
    }

    /// Takes in these objects, and all that they lead to. Returns the newcomers.
    pub(super) fn adopt(&mut self, py: Python<'_>, mut pending: Vec<Object>) -> Vec<Object> {
        let mut new = Vec::new();
        while let Some(object) = pending.pop() {
            if let Entry::Vacant(absent) = self.places.entry(object) {
                absent.insert(None);
                new.push(object);
                if object.is_type() {
                    self.types.insert(object);
                }
                pending.push(object.class());
                object.push_referents(py, &mut pending);
            }
        }
        new.sort_unstable();
        for &object in &new {
            if let Some(count) = object.count() {
                object.add_references(CUSHION);
                self.places.insert(object, Some(self.counts.len() as u32));
                self.counts.push((object, count));
            }
        }
        new
    }

    /// Each count that has moved since the last reading, and by how much.
    pub(super) fn changes(&mut self) -> Vec<(Object, i64)> {
        let mut changes = Vec::new();
        for (object, last) in &mut self.counts {
            let count = object.count().map_or(*last, |count| count - CUSHION);
            if count != *last {
                changes.push((*object, count - std::mem::replace(last, count)));
                match count {
                    0 => self.dead.push(*object),
                    ..0 => drop(self.pinned.insert(*object)),
                    _ => {}
                }
            }
        }
        changes
    }

    pub(super) fn pin(&mut self, object: Object) {
        self.pinned.insert(object);
    }

    /// Notes members that may have lost their last reference.
    pub(super) fn suspect_dead(&mut self, objects: Vec<Object>) {
        self.dead.extend(objects);
    }

    /// Gives up the members that only the census kept alive. Dropping the result frees them, and
    /// what they held is looked at by the next call.
    pub(super) fn take_dead(&mut self, py: Python<'_>) -> Vec<Py<PyAny>> {
        let mut taken = Vec::new();
        for object in std::mem::take(&mut self.dead) {
            if self.contains(object) && object.count() == Some(CUSHION) {
                let owned = self.remove(py, object);
                owned.iter().for_each(|_| object.push_referents(py, &mut self.dead));
                taken.extend(owned);
            }
        }
        taken
    }

    /// Gives up the members that `leaves` picks. Dropping the result frees those that are dead.
    pub(super) fn release(
        &mut self,
        py: Python<'_>,
        leaves: impl Fn(Object) -> bool,
    ) -> Vec<Py<PyAny>> {
        let members: Vec<_> = self.members().filter(|&object| leaves(object)).collect();
        let taken = members.into_iter().filter_map(|object| self.remove(py, object)).collect();
        // So that the next `adopt` goes through them again.
        self.places.retain(|_, place| place.is_some());
        taken
    }

    /// Restores the order of addresses.
    pub(super) fn sort(&mut self) {
        self.counts.sort();
        for (place, &(object, _)) in (0..).zip(&self.counts) {
            self.places.insert(object, Some(place));
        }
    }

    fn remove(&mut self, py: Python<'_>, object: Object) -> Option<Py<PyAny>> {
        if self.pinned.contains(&object) || object.count().is_some_and(|count| count < CUSHION) {
            return None;
        }
        (*self.places.get(&object)?)?;
        self.forget(object);
        let owned = object.bind(py).unbind();
        object.add_references(-CUSHION);
        Some(owned)
    }

    /// Drops a member without looking at it.
    pub(super) fn forget(&mut self, object: Object) {
        self.types.remove(&object);
        self.pinned.remove(&object);
        let Some(place) = self.places.remove(&object).flatten() else { return };
        self.counts.swap_remove(place as usize);
        if let Some(&(moved, _)) = self.counts.get(place as usize) {
            self.places.insert(moved, Some(place));
        }
    }
}
