//! Counts as plain data, which add and subtract.

use std::collections::BTreeMap;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};

use crate::{Counter, Counts, Detail};

/// The counts of every family. Sums stop at `u64::MAX`, and differences at zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// By name. A family that has counted nothing may be absent.
    pub families: BTreeMap<String, FamilyStats>,
}

/// The counts of one family.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FamilyStats {
    /// The plain counters.
    #[serde(flatten)]
    pub counts: Counts,
    /// Failures to specialize, by reason.
    pub failure_kinds: BTreeMap<String, u64>,
    /// Counts by detail and reason.
    #[serde(serialize_with = "crate::wire::serialize_rows")]
    pub detailed: BTreeMap<(Detail, String), u64>,
}

impl Snapshot {
    /// The counts of a family: all zero, if it is absent.
    pub fn family(&self, name: &str) -> &FamilyStats {
        static NONE: FamilyStats = FamilyStats {
            counts: Counts::ZERO,
            failure_kinds: BTreeMap::new(),
            detailed: BTreeMap::new(),
        };
        self.families.get(name).unwrap_or(&NONE)
    }

    /// The counts of a family, which is added if it is absent.
    pub fn family_mut(&mut self, name: &str) -> &mut FamilyStats {
        if !self.families.contains_key(name) {
            self.families.insert(name.into(), FamilyStats::default());
        }
        self.families.get_mut(name).expect("it has just been inserted")
    }
}

impl Counts {
    /// How often the family's instructions ran: hits, misses, deferred and unquickened.
    pub fn executions(&self) -> u64 {
        [self.hit, self.miss, self.deferred, self.unquickened]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    /// The share of the executions that were hits, unless there were none.
    pub fn hit_ratio(&self) -> Option<f64> {
        (self.executions() > 0).then(|| self.hit as f64 / self.executions() as f64)
    }
}

impl AddAssign<&Self> for FamilyStats {
    fn add_assign(&mut self, other: &Self) {
        for &counter in Counter::ALL {
            self.counts[counter] = self.counts[counter].saturating_add(other.counts[counter]);
        }
        add_table(&mut self.failure_kinds, &other.failure_kinds);
        add_table(&mut self.detailed, &other.detailed);
    }
}

impl SubAssign<&Self> for FamilyStats {
    fn sub_assign(&mut self, other: &Self) {
        for &counter in Counter::ALL {
            self.counts[counter] = self.counts[counter].saturating_sub(other.counts[counter]);
        }
        subtract_table(&mut self.failure_kinds, &other.failure_kinds);
        subtract_table(&mut self.detailed, &other.detailed);
    }
}

fn add_table<K: Clone + Ord>(table: &mut BTreeMap<K, u64>, other: &BTreeMap<K, u64>) {
    for (key, &count) in other {
        match table.get_mut(key) {
            Some(sum) => *sum = sum.saturating_add(count),
            None => drop(table.insert(key.clone(), count)),
        }
    }
}

fn subtract_table<K: Ord>(table: &mut BTreeMap<K, u64>, other: &BTreeMap<K, u64>) {
    table.retain(|key, count| {
        *count = count.saturating_sub(other.get(key).copied().unwrap_or(0));
        *count > 0
    });
}

impl AddAssign<&Self> for Snapshot {
    fn add_assign(&mut self, other: &Self) {
        for (name, family) in &other.families {
            *self.family_mut(name) += family;
        }
    }
}

/// Leaves out the rows and the families that come to zero.
impl SubAssign<&Self> for Snapshot {
    fn sub_assign(&mut self, other: &Self) {
        self.families.retain(|name, family| {
            *family -= other.family(name);
            *family != FamilyStats::default()
        });
    }
}

impl Add<&Self> for Snapshot {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        self += other;
        self
    }
}

impl Sub<&Self> for Snapshot {
    type Output = Self;

    fn sub(mut self, other: &Self) -> Self {
        self -= other;
        self
    }
}
