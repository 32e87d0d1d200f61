//! [`Maintenance`]: opening a cache folder, and listing, reading and discarding its records.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use jitkit_cache_core::{Address, Error, Root, UnitId, inspect};

use crate::dir::backend::DirBackend;
use crate::dir::folder::{self, Folder, Listed, is_absent, is_real_dir, set_aside};
use crate::dir::options::DirOptions;
use crate::dir::usage::{self, Usage};
use crate::dir::{read, write};

/// A trusted cache folder, to be listed, checked, filled or trimmed.
#[derive(Debug)]
pub struct Maintenance {
    pub(super) folder: Folder,
    pub(super) max_size: u64,
}

impl Maintenance {
    /// The cache in `root`, or `None` if there is none. Opening it changes nothing.
    ///
    /// # Errors
    ///
    /// If it cannot be examined, or if others could have written to it.
    pub fn open(root: &Root, options: DirOptions) -> Result<Option<Self>, Error> {
        Ok(DirBackend::open_read_only(root, options)?.map(Self::of))
    }

    /// The cache in `root`, which is made if need be.
    ///
    /// # Errors
    ///
    /// If it cannot be written to, or if others could have written to it.
    pub fn create(root: &Root, options: DirOptions) -> Result<Self, Error> {
        DirBackend::open(root, options).map(Self::of)
    }

    fn of(DirBackend { folder, max_size, .. }: DirBackend) -> Self {
        Self { folder, max_size }
    }

    /// The counts of hits and misses.
    pub fn usage(&self) -> Result<Usage, Error> {
        usage::read(&self.folder).map_err(|cause| Error::io("read", &self.folder.usage(), &cause))
    }

    /// The units that have a folder, in order.
    pub fn units(&self) -> Result<Vec<UnitId>, Error> {
        let mut units: Vec<_> = match self.folder.units() {
            Ok(paths) => paths.filter_map(|it| UnitId::parse(it.file_name()?.to_str()?)).collect(),
            Err(cause) if is_absent(&cause) => Vec::new(),
            Err(cause) => return Err(Error::io("list", self.folder.path(), &cause)),
        };
        units.sort_unstable();
        Ok(units)
    }

    /// The records of a unit, ordered by key.
    pub fn records(&self, unit: &UnitId) -> Result<Vec<Listed>, Error> {
        let path = self.folder.unit(unit);
        let records = folder::records(&path).map_err(|cause| Error::io("list", &path, &cause))?;
        let mut records: Vec<_> = records.collect();
        records.sort_unstable_by_key(|record| record.key);
        Ok(records)
    }

    /// Opens a record, if it is there. That does not count as a use of it.
    ///
    /// # Errors
    ///
    /// Of the kind `Damaged` where a load would not trust the file.
    pub fn open_record(&self, address: Address<'_>) -> Result<Option<File>, Error> {
        if !is_real_dir(&self.folder.unit(address.unit)) {
            return Ok(None);
        }
        read::open(&self.folder, address)
    }

    /// Frees the name of a damaged record. Returns `false` if the file may be someone else's, and
    /// so was renamed to `KEY.foreign-…` instead of being deleted.
    ///
    /// If a writer has just replaced it, the good record goes, which costs a compile.
    pub fn discard(&self, address: Address<'_>) -> Result<bool, Error> {
        let path = self.folder.record(address);
        if !is_real_dir(&self.folder.unit(address.unit)) {
            return Ok(true);
        }
        match is_ours(&self.folder, &path) {
            Ok(true) => write::remove(&path).map(|()| true),
            Err(cause) if is_absent(&cause) => Ok(true),
            _ => set_aside(&path).map(|()| false).map_err(|it| Error::io("rename", &path, &it)),
        }
    }
}

/// Whether `path` is a plain file that ends as a record does, or is empty, as a power cut leaves one.
pub(super) fn is_ours(folder: &Folder, path: &Path) -> io::Result<bool> {
    let found = fs::symlink_metadata(path)?;
    Ok(found.is_file()
        && (found.len() == 0 || inspect::is_marked(folder.policy.open_for_reading(path)?)?))
}
