//! Signing the entries that a load would accept into one bundle.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek, Write};

use jitkit_cache::inspect::{self, Content, Fault};
use jitkit_cache::{Address, KeyId};
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use crate::admin::{Admin, Intent};
use crate::error::Error;
use crate::filter::Filter;
use crate::progress::{Reporter, Step};
use crate::walk::{self, Depth, Opened};
use crate::{bundle, serialize};

/// The result of [`Admin::export`].
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Whether there was a cache. If not, the bundle is empty.
    #[serde(skip)]
    pub cache_exists: bool,
    /// The entries in the bundle.
    pub entries: u64,
    /// The manifests that lead to them.
    pub manifests: u64,
    /// The size of those records.
    pub bytes: u64,
    /// The size of the bundle, which is compressed.
    pub bundle_bytes: u64,
    /// The key that signed it.
    #[serde(serialize_with = "serialize::text")]
    pub key_id: KeyId,
    /// The records that were left out since they are in another release's format.
    pub other_format: u64,
    /// The records that were left out since they are damaged, or could not be read.
    pub unreadable: u64,
}

impl Admin {
    /// Writes the intact entries that pass `filter`, with their manifests, to `output` as one
    /// compressed, signed bundle. Memory does not grow with the size of an entry.
    ///
    /// # Errors
    ///
    /// If the settings have no secret key, a cache cannot be listed, or a write fails. What has been
    /// written by then is no bundle that an import accepts.
    pub fn export(&self, output: impl Write, filter: &Filter) -> Result<Exported, Error> {
        let keyring = self.keyring()?;
        let key_id = keyring.signer().ok_or(Error::PublicKeyOnly)?;
        let caches = self.open_all(Intent::Sign)?;
        let mut exporter = Exporter {
            bundle: bundle::Writer::new(output, keyring, key_id).map_err(Error::Export)?,
            done: Exported {
                cache_exists: !caches.is_empty(),
                entries: 0,
                manifests: 0,
                bytes: 0,
                bundle_bytes: 0,
                key_id,
                other_format: 0,
                unreadable: 0,
            },
        };
        for cache in &caches {
            exporter.add_chosen(cache, filter, &self.progress)?;
        }
        let bundle_bytes = exporter.bundle.finish().map_err(Error::Export)?;
        Ok(Exported { bundle_bytes, ..exporter.done })
    }
}

struct Exporter<W: Write> {
    bundle: bundle::Writer<W>,
    done: Exported,
}

impl<W: Write> Exporter<W> {
    /// The entries that pass the filter, and then the manifests that lead to them.
    fn add_chosen(
        &mut self,
        cache: &Maintenance,
        filter: &Filter,
        progress: &Reporter,
    ) -> Result<(), Error> {
        let mut manifests = BTreeSet::new();
        walk::each_record(cache, progress, Step::Exporting, |address, listed| {
            match walk::open(cache, address, Depth::Metadata) {
                Some(Ok(Opened { description, file })) if filter.admits(&description, &listed) => {
                    let is_added = self.add_if_intact(address, file).map_err(Error::Export)?;
                    if is_added && description.base_key() != address.key {
                        manifests.insert((address.unit.clone(), description.base_key()));
                    }
                }
                Some(Err(fault)) => self.leave_out(&fault),
                _ => {}
            }
            Ok(())
        })?;
        for (unit, key) in &manifests {
            let address = Address { unit, key: *key };
            // The walk above has already counted a damaged record at this address.
            if let Some(Ok(Opened { description, file })) =
                walk::open(cache, address, Depth::Metadata)
                && matches!(description.content, Content::Manifest { .. })
                && !walk::is_uncachable_note(&description)
            {
                self.add_if_intact(address, file).map_err(Error::Export)?;
            }
        }
        Ok(())
    }

    /// The handle that is checked is the one that is copied, so a replacement cannot slip between.
    fn add_if_intact(&mut self, address: Address<'_>, mut record: File) -> io::Result<bool> {
        match inspect::check(&record, address).map(|description| description.content) {
            Ok(Content::Entry { .. }) => self.done.entries += 1,
            Ok(Content::Manifest { .. }) => self.done.manifests += 1,
            Err(fault) => {
                self.leave_out(&fault);
                return Ok(false);
            }
        }
        let len = record.metadata()?.len();
        record.rewind()?;
        self.bundle.add(address, len, record)?;
        self.done.bytes += len;
        Ok(true)
    }

    fn leave_out(&mut self, fault: &Fault) {
        match fault {
            Fault::OtherFormat(_) => self.done.other_format += 1,
            Fault::Damaged(_) | Fault::Io(_) => self.done.unreadable += 1,
        }
    }
}
