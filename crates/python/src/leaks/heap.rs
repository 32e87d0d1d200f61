//! The heap at one moment: the census, the young objects, and the references among them all.
//! No Python code may run while a `Heap` lives.

use std::collections::VecDeque;

use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block_table::Block;
use super::blocks;
use super::census::Census;
use super::object::Object;

pub(super) struct Heap<'a, 'py> {
    py: Python<'py>,
    census: &'a Census,
    pub(super) young: FxHashMap<Object, Block>,
}

/// What some excused owner, such as pytest, keeps.
#[derive(Default)]
pub(super) struct Kept {
    pub(super) objects: FxHashSet<Object>,
    /// How many references those objects hold to each object.
    pub(super) references: FxHashMap<Object, i64>,
}

impl<'a, 'py> Heap<'a, 'py> {
    pub(super) fn now(py: Python<'py>, census: &'a Census) -> Self {
        let (mut young, mut unknown) = (FxHashMap::default(), blocks::list(py));
        let mut new_types = FxHashSet::default();
        // A new type is known by its `__mro__`, and its instances in the next round.
        loop {
            let (mut found_types, known) = (Vec::new(), new_types.len());
            unknown.retain(|&block| {
                let is_type = |class| census.has_type(class) || new_types.contains(&class);
                let Some(object) = Object::in_block(block, is_type) else { return true };
                found_types.extend(object.leading_type());
                found_types.extend(object.is_type().then_some(object));
                if !census.contains(object) {
                    young.insert(object, block);
                }
                false
            });
            new_types.extend(found_types.into_iter().filter(|&class| !census.has_type(class)));
            if new_types.len() == known {
                return Self { py, census, young };
            }
        }
    }

    /// Replaces `referents` by what `object` holds.
    fn referents(&self, object: Object, referents: &mut Vec<Object>) {
        referents.clear();
        object.push_referents(self.py, referents);
        if let Some(&block) = self.young.get(&object) {
            let declared = referents.len();
            for field in object.undeclared_fields(block) {
                let is_object = self.young.contains_key(&field) || self.census.contains(field);
                if is_object && !referents[..declared].contains(&field) {
                    referents.push(field);
                }
            }
        }
    }

    /// Whether to go on from `holder` to `object`. A module's globals lead to everything.
    fn leads_on(holder: Object, object: Object) -> bool {
        !object.is_module() && holder.namespaces().is_none_or(|both| !both.contains(&object))
    }

    /// All that `roots` lead to. The search stops at modules, old types and old instances of
    /// `barriers`.
    pub(super) fn kept_by(&self, roots: &[Object], barriers: &[Object]) -> Kept {
        let mut kept = Kept { objects: roots.iter().copied().collect(), ..Kept::default() };
        let (mut pending, mut referents) = (Vec::from_iter(kept.objects.clone()), Vec::new());
        let is_barrier = |object: Object| {
            (object.is_type() || barriers.iter().any(|&class| object.is_instance(class)))
                && !self.young.contains_key(&object)
        };
        while let Some(holder) = pending.pop() {
            self.referents(holder, &mut referents);
            for &object in &referents {
                let references = kept.references.entry(object).or_default();
                *references += 1;
                if !kept.objects.contains(&object)
                    && Self::leads_on(holder, object)
                    && !is_barrier(object)
                {
                    kept.objects.insert(object);
                    pending.push(object);
                }
            }
        }
        // Each base of a class lists it in `tp_subclasses`, as a weak reference under the class's
        // `id`. Those two objects go when the class does, so they count as kept too.
        let is_kept_class = |class| kept.objects.contains(&class) && Object::is_type(class);
        let entries =
            self.young.keys().filter(|entry| entry.stands_for().is_some_and(is_kept_class));
        let entries: Vec<_> = entries.copied().collect();
        kept.objects.extend(entries);
        kept
    }

    /// How many references to each of `targets` are held by the objects that `counts` picks.
    pub(super) fn references_to(
        &self,
        targets: &[Object],
        counts: impl Fn(Option<&Block>) -> bool,
    ) -> Vec<i64> {
        let mut found: FxHashMap<_, i64> = targets.iter().map(|&target| (target, 0)).collect();
        let mut referents = Vec::new();
        let old = self.census.members().filter(|_| counts(None));
        let young = self.young.iter().filter(|(_, block)| counts(Some(block)));
        for holder in old.chain(young.map(|(&object, _)| object)) {
            self.referents(holder, &mut referents);
            for referent in &referents {
                if let Some(references) = found.get_mut(referent) {
                    *references += 1;
                }
            }
        }
        targets.iter().map(|target| found[target]).collect()
    }

    /// For each of `targets`, the index of the nearest root that leads to it.
    pub(super) fn nearest_roots(&self, targets: &[Object], roots: &[Object]) -> Vec<Option<usize>> {
        let (mut nearest, mut referents) = (FxHashMap::default(), Vec::new());
        let mut pending: VecDeque<_> = roots.iter().copied().zip(0..).collect();
        while let Some((holder, root)) = pending.pop_front() {
            if !nearest.contains_key(&holder) && !holder.is_module() {
                nearest.insert(holder, root);
                self.referents(holder, &mut referents);
                let next = referents.iter().filter(|&&object| Self::leads_on(holder, object));
                pending.extend(next.map(|&object| (object, root)));
            }
        }
        targets.iter().map(|target| nearest.get(target).copied()).collect()
    }
}
