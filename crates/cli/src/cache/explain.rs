//! `jitkit cache explain`: why a unit has the entries that it has.

mod differences;

use jitkit_cache::Unit;
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use self::differences::Difference;
use super::entry::{self, Entry};
use super::error::Error;
use super::filter::{is_name, is_part_of_name};
use super::place::{self, Place};
use super::walk;
use crate::outcome::Outcome;
use crate::report::{Format, Report};

/// The most units that an error offers to choose from.
const MAX_CANDIDATES: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Explain {
    /// A name that `list` shows, a part of it that fits no other, or the unit's id
    unit: String,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Explanation {
    unit: String,
    entries: Vec<Entry>,
    differences: Vec<Difference>,
}

impl Explain {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let cache = place::open(&self.place.local_settings()?)?;
        let cache = cache.ok_or_else(|| Error::NoUnit(self.unit.clone()))?;
        let unit = self.find_unit(&cache)?;
        let mut records: Vec<_> = walk::described(&cache, unit.id())?.collect();
        records.sort_by_key(|(listed, _)| listed.used);
        let explanation = Explanation {
            unit: unit.to_string(),
            entries: records.iter().filter_map(|(listed, it)| Entry::new(listed, it)).collect(),
            differences: differences::between(&records),
        };
        Ok(Outcome::fine(self.format.render(&explanation, |it| explanation.describe(it))))
    }

    fn find_unit(&self, cache: &Maintenance) -> Result<Unit, Error> {
        let mut units = Vec::new();
        for id in cache.units()? {
            let unit = walk::described(cache, &id)?.next().map(|(_, first)| first.unit);
            units.extend(unit.filter(|unit| is_part_of_name(&self.unit, unit)));
        }
        // `area` must not be ambiguous just because there is an `area_of_disc`.
        if units.iter().any(|unit| is_name(&self.unit, unit)) {
            units.retain(|unit| is_name(&self.unit, unit));
        }
        match units.as_slice() {
            [] => Err(Error::NoUnit(self.unit.clone())),
            [unit] => Ok(unit.clone()),
            several => Err(Error::SeveralUnits(self.unit.clone(), candidates(several))),
        }
    }
}

fn candidates(units: &[Unit]) -> String {
    let name = |unit: &Unit| format!("{unit} ({}, id {})", unit.compiler(), unit.id());
    let mut names: Vec<_> = units.iter().take(MAX_CANDIDATES).map(name).collect();
    if units.len() > MAX_CANDIDATES {
        names.push(format!("and {} more", units.len() - MAX_CANDIDATES));
    }
    names.join(", ")
}

impl Explanation {
    fn describe(&self, report: &mut Report) {
        entry::table(report, &self.entries);
        match self.entries.len() {
            0 => report.note("Its entries have been removed."),
            1 => report.note("With one entry, there is nothing to compare."),
            _ => {
                report.heading("What differs");
                differences::table(report, &self.differences);
            }
        }
    }
}
