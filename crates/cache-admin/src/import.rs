//! Adding what a bundle has and the cache lacks.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use jitkit_cache::Address;
use jitkit_cache::inspect::{self, Content, Description, Fault};
use jitkit_cache_fs::{Draft, Maintenance};
use serde::Serialize;

use crate::admin::Admin;
use crate::bundle;
use crate::error::{BundleError, Error};
use crate::progress::Step;
use crate::walk::{self, Depth};

/// How much [`Admin::import`] accepts.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ImportOptions {
    limit: Option<u64>,
}

impl ImportOptions {
    /// A bundle may expand to the cache's size limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses a bundle that expands to more than `bytes`. The cache still evicts down to its own
    /// size limit.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: Some(bytes) }
    }
}

/// The result of [`Admin::import`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The entries that were added.
    pub entries: u64,
    /// The manifests that were added, or merged with the cache's own.
    pub manifests: u64,
    /// The records that the cache had already.
    pub already_present: u64,
    /// The records that were left out since they are in another release's format.
    pub other_format: u64,
    /// What the new records count towards the size limit. If that passes the
    /// [limit](Admin::size_limit), some of them have been evicted.
    pub bytes_on_disk: u64,
}

impl Admin {
    /// Adds the records of the bundle at `path` to the root of first choice, and makes the cache
    /// there if there is none. It keeps the intact entries that the cache has, and merges
    /// manifests. Memory does not grow with the size of an entry.
    ///
    /// # Errors
    ///
    /// If the settings have no key, the bundle is refused, or a read or a write fails. A file is
    /// read twice, so that one with a wrong signature or size changes nothing. A pipe is read once:
    /// the records before the fault stay, each of them signed and whole.
    pub fn import(
        &self,
        path: impl AsRef<Path>,
        options: ImportOptions,
    ) -> Result<Imported, Error> {
        let (path, keyring) = (path.as_ref(), self.keyring()?);
        let failed = failure(path);
        let limit = options.limit.unwrap_or(self.size_limit());
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        let len = metadata.is_file().then_some(metadata.len());
        let read =
            |step| bundle::Reader::new(self.progress.reading(step, &file, len), keyring, limit);

        if metadata.is_file() {
            let mut bundle = read(Step::CheckingBundle).map_err(failed)?;
            while bundle.next_record().map_err(failed)?.is_some() {}
            (&file).rewind().map_err(failed)?;
        }
        let mut bundle = read(Step::Importing).map_err(failed)?;
        let cache = Maintenance::create(&self.roots[0], self.settings.dir_options)?;
        let mut importer = Importer { cache, path, done: Imported::default() };
        while let Some((unit, key)) = bundle.next_record().map_err(failed)? {
            importer.add(Address { unit: &unit, key }, &mut bundle)?;
        }
        Ok(importer.done)
    }
}

/// For `map_err`: tells a refusal of the bundle at `path` from the system's errors.
fn failure(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| match cause.downcast::<BundleError>() {
        Ok(cause) => Error::BundleRefused { path: path.into(), cause },
        Err(cause) => Error::Import { path: path.into(), cause },
    }
}

struct Importer<'a> {
    cache: Maintenance,
    path: &'a Path,
    done: Imported,
}

impl Importer<'_> {
    fn add(&mut self, address: Address<'_>, record: &mut impl Read) -> Result<(), Error> {
        let (cache, done, failed) = (&self.cache, &mut self.done, failure(self.path));
        // What this release cannot load is replaced, as it would be after a compile.
        let own = walk::open(cache, address, Depth::EveryByte).and_then(Result::ok);
        let own = own.map(|opened| opened.description).filter(|own| !walk::is_uncachable_note(own));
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
        if walk::is_uncachable_note(&theirs) {
            return Ok(());
        }
        if let Some(own) = own {
            // If a program adds a dependency set during this merge, it is lost, which costs a
            // compile.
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

/// `None` for a record in another format.
fn check(draft: &mut Draft<'_>, address: Address<'_>) -> io::Result<Option<Description>> {
    match inspect::check(draft, address) {
        Ok(description) => Ok(Some(description)),
        Err(Fault::OtherFormat(_)) => Ok(None),
        Err(Fault::Io(cause)) => Err(cause),
        Err(Fault::Damaged(reason)) => {
            Err(BundleError::DamagedRecord { record: address.to_string(), reason }.into())
        }
    }
}
