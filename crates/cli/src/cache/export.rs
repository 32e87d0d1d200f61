//! `jitkit cache export`: signs the entries that a load would accept, into one file.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use jitkit_cache::Keyring;
use jitkit_cache_admin::Exported;

use super::error::Error;
use super::filter::FilterArgs;
use super::open::CacheArgs;
use crate::outcome::{Outcome, Status};
use crate::output::Replacement;
use crate::quantity::{count, size};
use crate::report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct Export {
    /// The bundle to write, whole or not at all
    file: PathBuf,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Export {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let unwritable = |cause| Error::Unwritable(self.file.clone(), cause);
        let admin = self.cache.with_keys()?;
        check_replaceable(&self.file)?;
        let mut new = Replacement::of(&self.file).map_err(unwritable)?;
        let done = match admin.export(new.file(), &self.filter.to_filter()) {
            Err(jitkit_cache_admin::Error::Export(cause)) => return Err(unwritable(cause)),
            result => result?,
        };
        new.commit().map_err(unwritable)?;

        let outcome = Outcome::fine(self.format.render(&done, |report| describe(&done, report)));
        if !done.cache_exists {
            let root = admin.root().display();
            return Ok(outcome.with_error(Status::Problem, format!("{root} holds no cache")));
        }
        if done.unreadable == 0 {
            return Ok(outcome);
        }
        let records = count(done.unreadable, "damaged or unreadable record");
        let problem = format!("the bundle lacks {records}; `jitkit cache verify` says more");
        Ok(outcome.with_error(Status::Problem, problem))
    }
}

/// One slip, `export KEY_FILE`, would otherwise destroy the only copy of a key.
fn check_replaceable(path: &Path) -> Result<(), Error> {
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
    if !old.is_file() {
        return Err(Error::InTheWay(path.into(), "is not a plain file"));
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(64 << 10).read_to_end(&mut start));
    match read.is_ok() && Keyring::parse(&start).is_ok() {
        true => Err(Error::InTheWay(path.into(), "holds a key")),
        false => Ok(()),
    }
}

fn describe(done: &Exported, report: &mut Report) {
    report.note(&format!(
        "Exported {} and {} ({}, compressed to {}), signed by the key {}.",
        count(done.entries, "entry"),
        count(done.manifests, "manifest"),
        size(done.bytes),
        size(done.bundle_bytes),
        done.key_id,
    ));
    if done.other_format > 0 {
        let records = count(done.other_format, "record");
        report.note(&format!("Left out {records} in another release's format."));
    }
}
