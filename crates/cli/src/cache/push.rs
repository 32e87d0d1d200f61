//! `jitkit cache push`: uploads what the remote lacks.

use jitkit_cache_admin::Pushed;

use super::error::Error;
use super::filter::FilterArgs;
use super::open::CacheArgs;
use crate::outcome::{Outcome, Status};
use crate::quantity::{count, grouped};
use crate::report::Column::Left;
use crate::report::{Cell, Format, Report};

#[derive(clap::Args)]
pub(crate) struct Push {
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Push {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let done = self.cache.with_remote()?.push(&self.filter.to_filter())?;
        let outcome = Outcome::fine(self.format.render(&done, |report| describe(&done, report)));
        if done.missing == 0 {
            return Ok(outcome);
        }
        let problem = format!("the remote still lacks {}", count(done.missing, "entry"));
        Ok(outcome.with_error(Status::Problem, problem))
    }
}

fn describe(done: &Pushed, report: &mut Report) {
    let (uploaded, present) = (count(done.uploaded, "entry"), grouped(done.already_present));
    report.note(&format!("Uploaded {uploaded}; the remote had {present} already."));
    report.table(&[Left("failures")], done.reasons.iter().map(|reason| vec![Cell::new(reason)]));
}
