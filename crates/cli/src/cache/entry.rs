//! An entry as `list` and `explain` show it.

use std::time::{Duration, SystemTime};

use jitkit_cache::inspect::{Content, Description};
use jitkit_cache_fs::Listed;
use serde::Serialize;

use crate::quantity::{age, duration, size};
use crate::report::Column::{Left, Right};
use crate::report::{Cell, Report};

#[derive(Serialize)]
pub(super) struct Entry {
    pub(super) unit: String,
    unit_id: String,
    compiler: String,
    pub(super) signature: Option<String>,
    pub(super) key: String,
    pub(super) bytes: u64,
    compile_seconds: f64,
    /// In seconds since 1970.
    last_used: u64,
}

impl Entry {
    /// `None` for a manifest.
    pub(super) fn new(listed: &Listed, description: &Description) -> Option<Self> {
        let Content::Entry { compile_time, .. } = description.content else { return None };
        let last_used = listed.used.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Some(Self {
            unit: description.unit.to_string(),
            unit_id: description.unit.id().to_string(),
            compiler: description.unit.compiler().into(),
            signature: description.signature().map(String::from),
            key: listed.key.to_string(),
            bytes: listed.len,
            compile_seconds: compile_time.as_secs_f64(),
            last_used: last_used.as_secs(),
        })
    }

    fn row(&self) -> Vec<Cell> {
        let last_used = match age(SystemTime::UNIX_EPOCH + Duration::from_secs(self.last_used)) {
            // The cache records no finer.
            age if age.as_secs() < 3600 => "within the hour".into(),
            age => format!("{} ago", duration(age)),
        };
        vec![
            Cell::new(&self.unit),
            Cell::new(&self.compiler),
            Cell::new(self.signature.as_deref().unwrap_or_default()),
            Cell::new(short(&self.key)),
            Cell::new(size(self.bytes)),
            Cell::new(duration(Duration::from_secs_f64(self.compile_seconds))),
            Cell::new(last_used),
        ]
    }
}

/// Enough of a key or a fingerprint to tell it from the others in a table.
pub(super) fn short(hexadecimal: &str) -> &str {
    &hexadecimal[..8]
}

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
    report.table(&columns, entries.iter().map(Entry::row));
}
