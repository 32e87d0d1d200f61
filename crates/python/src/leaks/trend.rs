//! Compares readings of the heap, and keeps what has moved the same way at every one.

use rustc_hash::FxHashMap;

use super::heap::{Heap, Kept};
use super::object::Object;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Measure {
    /// The number of young objects whose type has this name. A test may make its class anew.
    Objects(String),
    /// The count of one object.
    References(Object),
}

pub(super) struct Reading {
    objects: FxHashMap<String, i64>,
    /// The count of each young object, with the type and run that tell it from a successor at the
    /// same address.
    young: FxHashMap<Object, (i64, (Object, u16))>,
    kept_references: FxHashMap<Object, i64>,
}

impl Reading {
    pub(super) fn of(heap: &Heap<'_, '_>, kept: Kept) -> Self {
        let (mut by_class, mut young) = (FxHashMap::<_, i64>::default(), FxHashMap::default());
        for (&object, block) in &heap.young {
            *by_class.entry(object.class()).or_default() +=
                i64::from(!kept.objects.contains(&object));
            young
                .extend(object.count().map(|count| (object, (count, (object.class(), block.run)))));
        }
        let mut objects = FxHashMap::<_, i64>::default();
        for (class, count) in by_class {
            *objects.entry(Object::name(class)).or_default() += count;
        }
        Self { objects, young, kept_references: kept.references }
    }

    /// What has moved since `earlier`, given the changes among the old objects.
    fn since(&self, earlier: &Self, old: Vec<(Object, i64)>) -> FxHashMap<Measure, i64> {
        let young = self.young.iter().filter_map(|(object, (count, identity))| {
            let (before, _) = earlier.young.get(object).filter(|(_, was)| was == identity)?;
            Some((*object, count - before))
        });
        let references = old.into_iter().chain(young).map(|(object, change)| {
            let kept = |reading: &Self| reading.kept_references.get(&object).copied().unwrap_or(0);
            // References from kept objects may cancel a change, but never create one, since a field
            // may be a borrowed reference.
            let unexplained = change - (kept(self) - kept(earlier));
            (Measure::References(object), unexplained.clamp(change.min(0), change.max(0)))
        });
        let objects = self.objects.iter().map(|(name, count)| {
            let growth = count - earlier.objects.get(name).unwrap_or(&0);
            (Measure::Objects(name.clone()), growth.max(0))
        });
        references.chain(objects).filter(|&(_, change)| change != 0).collect()
    }
}

#[derive(Default)]
pub(super) struct Trend {
    last: Option<Reading>,
    /// The change at each repeat. It is `None` until there are two readings.
    steady: Option<FxHashMap<Measure, Vec<i64>>>,
}

impl Trend {
    /// Takes a reading, and says whether anything may still be moving at every repeat.
    pub(super) fn add(&mut self, reading: Reading, old: Vec<(Object, i64)>) -> bool {
        if let Some(last) = &self.last {
            let moved = reading.since(last, old);
            let start = || moved.keys().map(|measure| (measure.clone(), Vec::new())).collect();
            self.steady.get_or_insert_with(start).retain(|measure, changes| {
                changes.push(moved.get(measure).copied().unwrap_or(0));
                changes[0].signum() * changes[changes.len() - 1] > 0
            });
        }
        self.last = Some(reading);
        self.steady.as_ref().is_none_or(|steady| !steady.is_empty())
    }

    pub(super) fn steady(&self) -> impl Iterator<Item = (&Measure, &Vec<i64>)> {
        self.steady.iter().flatten()
    }
}
