//! `jitkit cache gc` and `jitkit cache clear`: removing records on request.

use std::time::Duration;

use jitkit_cache::InForce;
use jitkit_cache_fs::{Collected, Maintenance};
use serde::Serialize;

use super::error::Error;
use super::place::{self, Place};
use super::progress;
use crate::outcome::Outcome;
use crate::quantity::{count, parse_age, parse_size, size};
use crate::report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct Gc {
    /// Shrink the cache to this size, such as `2G` [default without --max-age: its size limit]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Remove what has not been used for this long, such as `30d`
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    max_age: Option<Duration>,
    /// Say what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub(crate) struct Clear {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Removal {
    dry_run: bool,
    removed: u64,
    removed_bytes: u64,
    kept: u64,
    kept_bytes: u64,
    unrecognized: u64,
}

impl Gc {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let Self { max_size, max_age, dry_run, .. } = *self;
        let settings = self.place.local_settings()?;
        // The programs may have a higher limit than this shell, so an age alone must not apply it.
        let limit = max_age.is_none().then(|| settings.dir_options.size_limit());
        let gc = jitkit_cache_fs::Gc { max_size: max_size.or(limit), max_age, dry_run };
        let collected = collect(&settings, |cache, progress| cache.gc(gc, progress))?;
        Ok(Removal::new(collected, dry_run).outcome(&self.format))
    }
}

impl Clear {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let collected = collect(&self.place.local_settings()?, |cache, it| cache.clear(it))?;
        Ok(Removal::new(collected, false).outcome(&self.format))
    }
}

fn collect(
    settings: &InForce,
    remove: impl FnOnce(&Maintenance, &dyn Fn(u64, u64)) -> Result<Collected, jitkit_cache::Error>,
) -> Result<Collected, Error> {
    let Some(cache) = place::open(settings)? else { return Ok(Collected::default()) };
    let bar = progress::of_records("removing");
    Ok(remove(&cache, &|removed, found| {
        bar.set_length(found);
        bar.set_position(removed);
    })?)
}

impl Removal {
    fn new(collected: Collected, dry_run: bool) -> Self {
        let Collected { removed, removed_bytes, kept, kept_bytes, unrecognized, .. } = collected;
        Self { dry_run, removed, removed_bytes, kept, kept_bytes, unrecognized }
    }

    fn outcome(&self, format: &Format) -> Outcome {
        Outcome::fine(format.render(self, |report| self.describe(report)))
    }

    fn describe(&self, report: &mut Report) {
        let records = |number, bytes| format!("{} ({})", count(number, "record"), size(bytes));
        let removed = records(self.removed, self.removed_bytes);
        let kept = records(self.kept, self.kept_bytes);
        report.note(&match self.dry_run {
            true => format!("Would remove {removed}, and keep {kept}."),
            false => format!("Removed {removed}, and kept {kept}."),
        });
        if self.unrecognized > 0 {
            report.note(&format!(
                "Left {} with a record's name but not its form; `jitkit cache verify` lists them.",
                count(self.unrecognized, "file")
            ));
        }
    }
}
