//! `jitkit cache verify`: makes the checks of a load on every record, and can remove what fails.

use jitkit_cache_admin::{Finding, Findings, Repair, VerifyOptions};

use super::error::Error;
use super::open::CacheArgs;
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
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
}

impl Verify {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let findings = self.cache.local()?.verify(VerifyOptions::new().repair(self.repair))?;
        let mut outcome =
            Outcome::fine(self.format.render(&findings, |report| describe(&findings, report)));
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

fn describe(findings: &Findings, report: &mut Report) {
    let rows = findings.damaged.iter().chain(&findings.unreadable).map(row);
    report.table(&[Left("record"), Left("reason"), Left("repair")], rows);
    report.note(&format!(
        "{} intact, {} damaged.",
        count(findings.intact, "record"),
        findings.damaged.len()
    ));
    if findings.other_format > 0 {
        let records = count(findings.other_format, "record");
        report.note(&format!("Not checked: {records} in another release's format."));
    }
}

fn row(finding: &Finding) -> Vec<Cell> {
    let repair = match finding.repair {
        Some(Repair::Removed) => "removed",
        Some(Repair::Renamed) => "renamed",
        None => "",
    };
    [&*finding.record, &*finding.reason, repair].map(Cell::new).into()
}
