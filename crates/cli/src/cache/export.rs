//! `jitkit cache export`: signs the entries that a load would accept, into one file.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use jitkit_cache::inspect::{self, Content, Fault};
use jitkit_cache::{Address, Keyring};
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use super::bundle;
use super::error::Error;
use super::filter::Filter;
use super::place::{self, Place};
use super::walk::{self, Depth, Opened};
use crate::outcome::{Outcome, Status};
use crate::output::Replacement;
use crate::quantity::{count, size};
use crate::report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct Export {
    /// The bundle to write, whole or not at all
    file: PathBuf,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Default, Serialize)]
struct Exported {
    entries: u64,
    manifests: u64,
    bytes: u64,
    bundle_bytes: u64,
    key_id: String,
    other_format: u64,
    unreadable: u64,
}

struct Exporter<'a> {
    bundle: bundle::Writer<&'a mut File>,
    done: Exported,
}

impl Export {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let failed = Error::file("write", &self.file);
        let (settings, keyring) = self.place.settings_and_keys()?;
        let cache = place::open(&settings)?;
        check_replaceable(&self.file)?;

        let mut new = Replacement::of(&self.file).map_err(failed)?;
        let bundle = bundle::Writer::new(new.file(), &keyring).map_err(failed)?;
        let mut exporter = Exporter { bundle, done: Exported::default() };
        cache.as_ref().map(|cache| self.add_chosen(cache, &mut exporter)).transpose()?;
        let Exporter { bundle, done } = exporter;
        bundle.finish().map_err(failed)?;
        let bundle_bytes = new.file().stream_position().map_err(failed)?;
        new.commit().map_err(failed)?;

        let done = Exported { bundle_bytes, key_id: keyring.signer().to_string(), ..done };
        let outcome = Outcome::fine(self.format.render(&done, |report| done.describe(report)));
        if cache.is_none() {
            let root = place::root(&settings)?.path().display();
            return Ok(outcome.with_error(Status::Problem, format!("{root} holds no cache")));
        }
        if done.unreadable == 0 {
            return Ok(outcome);
        }
        let records = count(done.unreadable, "damaged or unreadable record");
        let problem = format!("the bundle lacks {records}; `jitkit cache verify` says more");
        Ok(outcome.with_error(Status::Problem, problem))
    }

    /// The entries that pass the filter, and then the manifests that lead to them.
    fn add_chosen(&self, cache: &Maintenance, exporter: &mut Exporter<'_>) -> Result<(), Error> {
        let failed = Error::file("write", &self.file);
        let mut manifests = BTreeSet::new();
        walk::each_record(cache, "exporting", |address, listed| {
            match walk::open(cache, address, Depth::Metadata) {
                Some(Ok(Opened { description, file }))
                    if matches!(description.content, Content::Entry { .. })
                        && self.filter.admits(&description.unit, &listed) =>
                {
                    let is_added = exporter.add_if_intact(address, file).map_err(failed)?;
                    if is_added && description.base_key() != address.key {
                        manifests.insert((address.unit.clone(), description.base_key()));
                    }
                }
                Some(Err(fault)) => exporter.done.leave_out(&fault),
                _ => {}
            }
            Ok(())
        })?;
        for (unit, key) in &manifests {
            let address = Address { unit, key: *key };
            // Whatever else is there, the walk has dealt with.
            if let Some(Ok(Opened { description, file })) =
                walk::open(cache, address, Depth::Metadata)
                && matches!(description.content, Content::Manifest { .. })
            {
                exporter.add_if_intact(address, file).map_err(failed)?;
            }
        }
        Ok(())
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
        true => Err(Error::InTheWay(path.into(), "holds a signing key")),
        false => Ok(()),
    }
}

impl Exporter<'_> {
    /// The handle that is checked is the one that is copied, so a replacement cannot slip between.
    fn add_if_intact(&mut self, address: Address<'_>, mut record: File) -> io::Result<bool> {
        match inspect::check(&record, address).map(|it| it.content) {
            Ok(Content::Entry { .. }) => self.done.entries += 1,
            Ok(Content::Manifest { .. }) => self.done.manifests += 1,
            Err(fault) => {
                self.done.leave_out(&fault);
                return Ok(false);
            }
        }
        let len = record.metadata()?.len();
        record.rewind()?;
        self.bundle.add(address, len, record)?;
        self.done.bytes += len;
        Ok(true)
    }
}

impl Exported {
    fn leave_out(&mut self, fault: &Fault) {
        match fault {
            Fault::OtherFormat(_) => self.other_format += 1,
            Fault::Damaged(_) | Fault::Io(_) => self.unreadable += 1,
        }
    }

    fn describe(&self, report: &mut Report) {
        report.note(&format!(
            "Exported {} and {} ({}, compressed to {}), signed by the key {}.",
            count(self.entries, "entry"),
            count(self.manifests, "manifest"),
            size(self.bytes),
            size(self.bundle_bytes),
            self.key_id,
        ));
        if self.other_format > 0 {
            let records = count(self.other_format, "record");
            report.note(&format!("Left out {records} in another release's format."));
        }
    }
}
