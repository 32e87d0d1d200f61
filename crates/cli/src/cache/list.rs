//! `jitkit cache list`: the entries that pass the filters.

use jitkit_cache_admin::Listing;

use super::entry;
use super::error::Error;
use super::filter::FilterArgs;
use super::open::CacheArgs;
use crate::outcome::Outcome;
use crate::quantity::{count, size};
use crate::report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: FilterArgs,
}

impl List {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let listing = self.cache.local()?.list(&self.filter.to_filter())?;
        Ok(Outcome::fine(self.format.render(&listing, |report| describe(&listing, report))))
    }
}

fn describe(listing: &Listing, report: &mut Report) {
    entry::table(report, &listing.entries);
    let bytes = listing.entries.iter().map(|entry| entry.bytes).sum();
    report.note(&format!("{}, {}.", count(listing.entries.len() as u64, "entry"), size(bytes)));
    if listing.unreadable > 0 {
        let records = count(listing.unreadable, "record");
        report.note(&format!("{records} could not be read; `jitkit cache verify` says why."));
    }
}
