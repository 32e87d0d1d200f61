//! `jitkit cache import`: adds what a bundle has and the cache lacks.

use std::path::PathBuf;

use jitkit_cache_admin::{ImportOptions, Imported};

use super::error::Error;
use super::open::CacheArgs;
use crate::outcome::{Outcome, Status};
use crate::quantity::{count, parse_size, size};
use crate::report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct Import {
    /// The bundle to read
    file: PathBuf,
    /// Refuse a bundle that expands to more than this [default: the cache's size limit]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    limit: Option<u64>,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
}

impl Import {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let admin = self.cache.with_keys()?;
        let options = self.limit.into_iter().fold(ImportOptions::new(), ImportOptions::limit);
        let done = admin.import(&self.file, options)?;
        let outcome = Outcome::fine(self.format.render(&done, |report| describe(&done, report)));
        if done.bytes_on_disk <= admin.size_limit() {
            return Ok(outcome);
        }
        let needed = size(done.bytes_on_disk);
        let problem =
            format!("they take {needed}, so some were evicted; raise JITKIT_CACHE_MAX_SIZE");
        Ok(outcome.with_error(Status::Problem, problem))
    }
}

fn describe(done: &Imported, report: &mut Report) {
    report.note(&format!(
        "Imported {} and {}; the cache had {} already.",
        count(done.entries, "entry"),
        count(done.manifests, "manifest"),
        count(done.already_present, "record"),
    ));
    if done.other_format > 0 {
        let records = count(done.other_format, "record");
        report.note(&format!("Left out {records} in another release's format."));
    }
}
