//! `jitkit cache import`: adds what a bundle has and the cache lacks.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use jitkit_cache::inspect::{self, Content, Description, Fault};
use jitkit_cache::{Address, Keyring};
use jitkit_cache_fs::{Draft, Maintenance};
use serde::Serialize;

use super::error::Error;
use super::place::{self, Place};
use super::walk::{self, Depth};
use super::{bundle, progress};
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
    place: Place,
    #[command(flatten)]
    format: Format,
}

#[derive(Default, Serialize)]
struct Imported {
    entries: u64,
    /// New, or merged with the cache's own.
    manifests: u64,
    already_present: u64,
    other_format: u64,
    bytes_on_disk: u64,
}

impl Import {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let failed = Error::file("import", &self.file);
        let (settings, keyring) = self.place.settings_and_keys()?;
        let limit = self.limit.unwrap_or(settings.dir_options.size_limit());
        let mut file = File::open(&self.file).map_err(failed)?;
        // So that a bundle that is refused changes nothing. A pipe cannot be read twice: there,
        // the records before the fault stay, each of them signed and whole.
        if file.metadata().map_err(failed)?.is_file() {
            rehearse(&file, &keyring, limit).and_then(|()| file.rewind()).map_err(failed)?;
        }

        let mut bundle = read(&file, &keyring, limit, "importing").map_err(failed)?;
        let cache = Maintenance::create(place::root(&settings)?, settings.dir_options)?;
        let mut done = Imported::default();
        while let Some((unit, key)) = bundle.next_record().map_err(failed)? {
            self.add(&cache, Address { unit: &unit, key }, &mut bundle, &mut done)?;
        }
        let outcome = Outcome::fine(self.format.render(&done, |report| done.describe(report)));
        if done.bytes_on_disk <= settings.dir_options.size_limit() {
            return Ok(outcome);
        }
        let needed = size(done.bytes_on_disk);
        let problem =
            format!("they take {needed}, so some were evicted; raise JITKIT_CACHE_MAX_SIZE");
        Ok(outcome.with_error(Status::Problem, problem))
    }

    fn add(
        &self,
        cache: &Maintenance,
        address: Address<'_>,
        record: &mut impl Read,
        done: &mut Imported,
    ) -> Result<(), Error> {
        let failed = Error::file("import", &self.file);
        // What this release cannot load is replaced, as it would be after a compile.
        let own = walk::open(cache, address, Depth::EveryByte).and_then(Result::ok);
        let own = own.map(|opened| opened.description);
        if let Some(Description { content: Content::Entry { .. }, .. }) = own {
            done.already_present += 1;
            return Ok(());
        }

        let mut draft = cache.draft()?;
        io::copy(record, &mut draft).map_err(failed)?;
        let Some(theirs) = check(&mut draft, address).map_err(failed)? else {
            done.other_format += 1;
            return Ok(());
        };
        if let Some(own) = own {
            // A set that a program adds between that read and this write is lost: one compile.
            let Some(merged) = inspect::merge_manifests(&theirs, &own) else {
                done.already_present += 1;
                return Ok(());
            };
            draft = cache.draft()?;
            draft.write_all(&merged).map_err(failed)?;
        }
        done.bytes_on_disk += draft.publish(address)?;
        match theirs.content {
            Content::Entry { .. } => done.entries += 1,
            Content::Manifest { .. } => done.manifests += 1,
        }
        Ok(())
    }
}

fn read<'a>(
    file: &'a File,
    keyring: &Keyring,
    limit: u64,
    doing: &'static str,
) -> io::Result<bundle::Reader<impl Read + use<'a>>> {
    let bar = progress::of_bytes(doing);
    bar.set_length(file.metadata()?.len());
    bundle::Reader::new(bar.wrap_read(file), keyring, limit)
}

/// Reads the bundle to its end, and keeps nothing.
fn rehearse(file: &File, keyring: &Keyring, limit: u64) -> io::Result<()> {
    let mut bundle = read(file, keyring, limit, "checking")?;
    while bundle.next_record()?.is_some() {}
    Ok(())
}

/// `None` for a record in another format.
fn check(draft: &mut Draft<'_>, address: Address<'_>) -> io::Result<Option<Description>> {
    match inspect::check(draft, address) {
        Ok(description) => Ok(Some(description)),
        Err(Fault::OtherFormat(_)) => Ok(None),
        Err(Fault::Io(cause)) => Err(cause),
        Err(Fault::Damaged(why)) => Err(io::Error::other(format!(
            "its record {address} is damaged: {why}; export it again"
        ))),
    }
}

impl Imported {
    fn describe(&self, report: &mut Report) {
        report.note(&format!(
            "Imported {} and {}; the cache had {} already.",
            count(self.entries, "entry"),
            count(self.manifests, "manifest"),
            count(self.already_present, "record"),
        ));
        if self.other_format > 0 {
            let records = count(self.other_format, "record");
            report.note(&format!("Left out {records} in another release's format."));
        }
    }
}
