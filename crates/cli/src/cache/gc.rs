//! `jitkit cache gc` and `jitkit cache clear`: removing records on request.

use std::time::Duration;

use jitkit_cache_admin::{GcOptions, Removal};

use super::error::Error;
use super::open::CacheArgs;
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
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub(crate) struct Clear {
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
}

impl Gc {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let options = GcOptions::new().dry_run(self.dry_run);
        let options = self.max_size.into_iter().fold(options, GcOptions::max_size);
        let options = self.max_age.into_iter().fold(options, GcOptions::max_age);
        let removal = self.cache.local()?.gc(options)?;
        Ok(Outcome::fine(self.format.render(&removal, |report| describe(&removal, report))))
    }
}

impl Clear {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let removal = self.cache.local()?.clear()?;
        Ok(Outcome::fine(self.format.render(&removal, |report| describe(&removal, report))))
    }
}

fn describe(removal: &Removal, report: &mut Report) {
    let records = |number, bytes| format!("{} ({})", count(number, "record"), size(bytes));
    let removed = records(removal.removed, removal.removed_bytes);
    let kept = records(removal.kept, removal.kept_bytes);
    report.note(&match removal.dry_run {
        true => format!("Would remove {removed}, and keep {kept}."),
        false => format!("Removed {removed}, and kept {kept}."),
    });
    if removal.unrecognized > 0 {
        report.note(&format!(
            "Left {} with a record's name but not its form; `jitkit cache verify` lists them.",
            count(removal.unrecognized, "file")
        ));
    }
}
