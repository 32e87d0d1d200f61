//! Comparing a unit's entries, to show why there are several.

mod differences;

pub use differences::{Difference, DifferenceKind, SharedValue};
use jitkit_cache::Unit;
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use crate::admin::{Admin, Intent};
use crate::entry::Entry;
use crate::error::Error;
use crate::filter::{is_name, is_part_of_name};
use crate::{serialize, walk};

/// The result of [`Admin::explain`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The unit that the name fits.
    #[serde(serialize_with = "serialize::text")]
    pub unit: Unit,
    /// Its entries, the least recently used first.
    pub entries: Vec<Entry>,
    /// The inputs, and then the dependencies, on which those disagree.
    pub differences: Vec<Difference>,
}

impl Admin {
    /// Compares the entries of one unit. `name` is the unit's name, a part of it that fits no other
    /// unit, or its id.
    ///
    /// # Errors
    ///
    /// If `name` fits no unit or several, or if the cache cannot be listed.
    pub fn explain(&self, name: &str) -> Result<Explanation, Error> {
        let caches = self.open_all(Intent::Maintain)?;
        let (unit, mut records) = (find_unit(&caches, name)?, Vec::new());
        for cache in &caches {
            records.extend(walk::described(cache, unit.id())?);
        }
        records.sort_by_key(|(listed, _)| (listed.used, listed.key));
        let entries = records.iter().filter_map(|(listed, record)| Entry::new(listed, record));
        Ok(Explanation {
            unit,
            entries: entries.collect(),
            differences: differences::between(&records),
        })
    }
}

fn find_unit(caches: &[Maintenance], name: &str) -> Result<Unit, Error> {
    let mut units = Vec::new();
    for cache in caches {
        for id in cache.units()? {
            let unit = walk::described(cache, &id)?.next().map(|(_, first)| first.unit);
            units.extend(unit.filter(|unit| is_part_of_name(name, unit)));
        }
    }
    units.sort_by(|a, b| a.id().cmp(b.id()));
    units.dedup();
    // `area` must not be ambiguous just because there is an `area_of_disc`.
    if units.iter().any(|unit| is_name(name, unit)) {
        units.retain(|unit| is_name(name, unit));
    }
    match units.as_slice() {
        [] => Err(Error::NoUnit { name: name.into() }),
        [unit] => Ok(unit.clone()),
        _ => Err(Error::SeveralUnits { name: name.into(), units }),
    }
}
