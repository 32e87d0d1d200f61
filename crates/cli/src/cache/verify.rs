//! `jitkit cache verify`: makes the checks of a load on every record, and can remove what fails.

use jitkit_cache::Address;
use jitkit_cache::inspect::Fault;
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use super::error::Error;
use super::place::{self, Place};
use super::walk::{self, Depth};
use crate::outcome::{Outcome, Status};
use crate::quantity::count;
use crate::report::Column::Left;
use crate::report::{Cell, Format, Report};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// Remove the damaged records; a file that may be someone else's is renamed instead
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
}

#[derive(Default, Serialize)]
struct Findings {
    intact: u64,
    other_format: u64,
    damaged: Vec<Finding>,
    /// Nothing is known of these, so a repair leaves them.
    unreadable: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    record: String,
    reason: String,
    repair: Option<&'static str>,
}

impl Verify {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let mut findings = Findings::default();
        if let Some(cache) = place::open(&self.place.local_settings()?)? {
            walk::each_record(&cache, "verifying", |address, _| {
                match walk::open(&cache, address, Depth::EveryByte) {
                    None => {}
                    Some(Ok(_)) => findings.intact += 1,
                    Some(Err(Fault::OtherFormat(_))) => findings.other_format += 1,
                    Some(Err(Fault::Io(cause))) => {
                        findings.unreadable.push(Finding::new(address, cause.to_string()));
                    }
                    Some(Err(Fault::Damaged(cause))) => {
                        let repair = self.repair.then(|| repair(&cache, address)).transpose()?;
                        findings.damaged.push(Finding { repair, ..Finding::new(address, cause) });
                    }
                }
                Ok(())
            })?;
        }
        let mut outcome = Outcome::fine(self.format.render(&findings, |it| findings.describe(it)));
        if !self.repair && !findings.damaged.is_empty() {
            let remedy = "the cache holds damaged records; --repair removes them";
            outcome = outcome.with_error(Status::Problem, remedy);
        }
        if !findings.unreadable.is_empty() {
            let remedy = "some records could not be read; check their permissions, and the disk";
            outcome = outcome.with_error(Status::Problem, remedy);
        }
        Ok(outcome)
    }
}

fn repair(cache: &Maintenance, address: Address<'_>) -> Result<&'static str, Error> {
    Ok(if cache.discard(address)? { "removed" } else { "renamed" })
}

impl Finding {
    fn new(address: Address<'_>, reason: String) -> Self {
        Self { record: address.to_string(), reason, repair: None }
    }
}

impl Findings {
    fn describe(&self, report: &mut Report) {
        let rows = self.damaged.iter().chain(&self.unreadable).map(|it| {
            [&*it.record, &*it.reason, it.repair.unwrap_or_default()].map(Cell::new).into()
        });
        report.table(&[Left("record"), Left("reason"), Left("repair")], rows);
        report.note(&format!(
            "{} intact, {} damaged.",
            count(self.intact, "record"),
            self.damaged.len()
        ));
        if self.other_format > 0 {
            let records = count(self.other_format, "record");
            report.note(&format!("Not checked: {records} in another release's format."));
        }
    }
}
