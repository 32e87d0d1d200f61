//! `jitkit cache list`: the entries that pass the filters.

use serde::Serialize;

use super::entry::{self, Entry};
use super::error::Error;
use super::filter::Filter;
use super::place::{self, Place};
use super::walk::{self, Depth, Opened};
use crate::outcome::Outcome;
use crate::quantity::{count, size};
use crate::report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Default, Serialize)]
struct Listing {
    entries: Vec<Entry>,
    unreadable: u64,
}

impl List {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let mut listing = Listing::default();
        if let Some(cache) = place::open(&self.place.local_settings()?)? {
            walk::each_record(&cache, "listing", |address, listed| {
                match walk::open(&cache, address, Depth::Metadata) {
                    Some(Ok(Opened { description, .. }))
                        if self.filter.admits(&description.unit, &listed) =>
                    {
                        listing.entries.extend(Entry::new(&listed, &description));
                    }
                    Some(Err(_)) => listing.unreadable += 1,
                    _ => {}
                }
                Ok(())
            })?;
        }
        listing.entries.sort_by(|a, b| (&a.unit, &a.signature).cmp(&(&b.unit, &b.signature)));
        Ok(Outcome::fine(self.format.render(&listing, |report| listing.describe(report))))
    }
}

impl Listing {
    fn describe(&self, report: &mut Report) {
        entry::table(report, &self.entries);
        let bytes = self.entries.iter().map(|entry| entry.bytes).sum();
        report.note(&format!("{}, {}.", count(self.entries.len() as u64, "entry"), size(bytes)));
        if self.unreadable > 0 {
            let records = count(self.unreadable, "record");
            report.note(&format!("{records} could not be read; `jitkit cache verify` says why."));
        }
    }
}
