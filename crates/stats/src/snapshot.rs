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
    /// If the figures are samples and not counts, how many were taken, in any family or in none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<u64>,
}

/// The counts of one family.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FamilyStats {
    /// The plain counters.
    #[serde(flatten)]
    pub counts: Counts,
    /// How often the family ran, where that is not the sum of the counters. CPython counts most
    /// misses as `deferred` too, from 3.13 on.
    #[serde(rename = "executions", skip_serializing_if = "Option::is_none")]
    pub stated_executions: Option<u64>,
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
            stated_executions: None,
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

impl FamilyStats {
    /// How often the family's instructions ran.
    pub fn executions(&self) -> u64 {
        self.stated_executions.unwrap_or_else(|| self.counts.executions())
    }

    /// The executions that were no hits.
    pub fn lost(&self) -> u64 {
        self.executions().saturating_sub(self.counts.hit)
    }

    /// The share of the executions that were hits, unless there were none.
    pub fn hit_ratio(&self) -> Option<f64> {
        let executions = self.executions().max(self.counts.hit);
        (executions > 0).then(|| self.counts.hit as f64 / executions as f64)
    }

    /// Says how often the family ran. Call it after the counters are set.
    pub fn set_executions(&mut self, executions: u64) {
        self.stated_executions = (executions != self.counts.executions()).then_some(executions);
    }
}

impl AddAssign<&Self> for FamilyStats {
    fn add_assign(&mut self, other: &Self) {
        let executions = self.executions().saturating_add(other.executions());
        for &counter in Counter::ALL {
            self.counts[counter] = self.counts[counter].saturating_add(other.counts[counter]);
        }
        self.set_executions(executions);
        add_table(&mut self.failure_kinds, &other.failure_kinds);
        add_table(&mut self.detailed, &other.detailed);
    }
}

impl SubAssign<&Self> for FamilyStats {
    fn sub_assign(&mut self, other: &Self) {
        let is_stated = self.stated_executions.or(other.stated_executions).is_some();
        let executions = is_stated.then(|| self.executions().saturating_sub(other.executions()));
        for &counter in Counter::ALL {
            self.counts[counter] = self.counts[counter].saturating_sub(other.counts[counter]);
        }
        self.set_executions(executions.unwrap_or(self.counts.executions()));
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
        if let Some(more) = other.samples {
            self.samples = Some(self.samples.unwrap_or(0).saturating_add(more));
        }
        for (name, family) in &other.families {
            *self.family_mut(name) += family;
        }
    }
}

/// Leaves out the rows and the families that come to zero.
impl SubAssign<&Self> for Snapshot {
    fn sub_assign(&mut self, other: &Self) {
        self.samples = self.samples.map(|own| own.saturating_sub(other.samples.unwrap_or(0)));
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
