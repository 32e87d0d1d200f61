//! The table of entries that `list` and `explain` show.

use std::fmt::Display;

use jitkit_cache_admin::Entry;

use crate::quantity::{age, duration, size};
use crate::report::Column::{Left, Right};
use crate::report::{Cell, Report};

pub(super) fn table(report: &mut Report, entries: &[Entry]) {
    let columns = [
        Left("unit"),
        Left("compiler"),
        Left("signature"),
        Left("entry"),
        Right("size"),
        Right("compile"),
        Left("last used"),
    ];
    report.table(&columns, entries.iter().map(row));
}

fn row(entry: &Entry) -> Vec<Cell> {
    let last_used = match age(entry.last_used) {
        // Use is recorded only to the hour.
        age if age.as_secs() < 3600 => "within the hour".into(),
        age => format!("{} ago", duration(age)),
    };
    vec![
        Cell::new(entry.unit.to_string()),
        Cell::new(entry.unit.compiler()),
        Cell::new(entry.signature.as_deref().unwrap_or_default()),
        Cell::new(short(&entry.key)),
        Cell::new(size(entry.bytes)),
        Cell::new(duration(entry.compile_time)),
        Cell::new(last_used),
    ]
}

/// Enough of a key or a fingerprint to tell it from the others in a table.
pub(super) fn short(hash: &impl Display) -> String {
    format!("{:.8}", hash.to_string())
}
