//! `jitkit cache explain`: why a unit has the entries that it has.

use jitkit_cache_admin::{Difference, DifferenceKind, Explanation, SharedValue};

use super::entry::{self, short};
use super::error::Error;
use super::open::CacheArgs;
use crate::outcome::Outcome;
use crate::report::Column::Left;
use crate::report::{Cell, Format, Report};

/// A longer name loses its middle. The Numba plug-in names a dependency by a whole encoded trace.
const MAX_NAME_CHARS: usize = 48;

#[derive(clap::Args)]
pub(crate) struct Explain {
    /// A name that `list` shows, a part of it that fits no other, or the unit's id
    unit: String,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
}

impl Explain {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let explanation = self.cache.local()?.explain(&self.unit)?;
        Ok(Outcome::fine(self.format.render(&explanation, |report| describe(&explanation, report))))
    }
}

fn describe(explanation: &Explanation, report: &mut Report) {
    entry::table(report, &explanation.entries);
    match explanation.entries.len() {
        0 => report.note("Its entries have been removed."),
        1 => report.note("With one entry, there is nothing to compare."),
        _ => {
            report.heading("What differs");
            let columns = [Left("kind"), Left("name"), Left("value"), Left("entries")];
            report.table(&columns, explanation.differences.iter().flat_map(rows));
        }
    }
}

fn rows(difference: &Difference) -> impl Iterator<Item = Vec<Cell>> {
    let Difference { kind, name, values, absent_from, .. } = difference;
    let values = values.iter().map(|value| (shown(value), &value.entries));
    let absent = (!absent_from.is_empty()).then(|| ("not used".into(), absent_from));
    let kind = match kind {
        DifferenceKind::Input => "input",
        DifferenceKind::Dependency => "dependency",
    };
    values.chain(absent).enumerate().map(move |(row, (value, keys))| {
        let (kind, name) = if row == 0 { (kind, abbreviated(name)) } else { ("", String::new()) };
        let keys: Vec<_> = keys.iter().map(short).collect();
        vec![Cell::new(kind), Cell::new(name), Cell::new(value), Cell::new(keys.join(" "))]
    })
}

fn abbreviated(name: &str) -> String {
    let chars = Vec::from_iter(name.chars());
    if chars.len() <= MAX_NAME_CHARS {
        return name.into();
    }
    let half = MAX_NAME_CHARS / 2;
    chars[..half - 1].iter().chain(&['…']).chain(&chars[chars.len() - half..]).collect()
}

fn shown(value: &SharedValue) -> String {
    match (&value.text, &value.fingerprint) {
        (Some(text), _) => format!("\"{text}\""),
        (None, Some(fingerprint)) => format!("#{}", short(fingerprint)),
        (None, None) => "not found".into(),
    }
}
