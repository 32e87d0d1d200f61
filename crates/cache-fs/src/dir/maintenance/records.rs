//! [`Maintenance`]: opening a cache folder, and listing, reading and discarding its records.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use jitkit_cache_core::{Address, Error, ErrorKind, Root, UnitId, inspect};

use crate::dir::backend::DirBackend;
use crate::dir::folder::{self, Folder, Listed, is_absent, is_real_dir, set_aside};
use crate::dir::options::DirOptions;
use crate::dir::outbox::DirOutbox;
use crate::dir::trust::Policy;
use crate::dir::usage::{self, Usage};
use crate::dir::{limit, read, write};

/// A cache folder, to be listed, checked, filled or trimmed.
#[derive(Debug)]
pub struct Maintenance {
    pub(super) folder: Arc<Folder>,
    max_size: u64,
}

impl Maintenance {
    /// The cache in `root`, or `None` if there is none. Opening it changes nothing.
    ///
    /// # Errors
    ///
    /// If it cannot be examined, or if others could have written to it.
    pub fn open(root: &Root, options: DirOptions) -> Result<Option<Self>, Error> {
        Ok(DirBackend::open_read_only(root, options)?.map(|backend| Self::of(backend, options)))
    }

    /// Like [`open`](Self::open), but the superuser may open any cache. That is safe for looking
    /// and trimming, which run no code. Nothing that it holds may be signed or loaded.
    pub fn open_for_trimming(root: &Root, options: DirOptions) -> Result<Option<Self>, Error> {
        match Self::open(root, options) {
            Err(error) if error.kind() == ErrorKind::Untrusted && Policy::is_superuser() => {
                let backend = DirBackend::open_untrusted(root)?;
                // This still refuses a link.
                backend.folder.exists().map_err(|_| error)?;
                Ok(Some(Self::of(backend, options)))
            }
            opened => opened,
        }
    }

    /// The cache in `root`, which is made if need be.
    ///
    /// # Errors
    ///
    /// If it cannot be written to, or if others could have written to it.
    pub fn create(root: &Root, options: DirOptions) -> Result<Self, Error> {
        Ok(Self::of(DirBackend::open(root, options)?, options))
    }

    fn of(DirBackend { folder, .. }: DirBackend, options: DirOptions) -> Self {
        Self { folder, max_size: options.max_size }
    }

    /// The limit that a remote's folder holds, which is `u64::MAX` for none, or else the options'.
    pub fn size_limit(&self) -> Result<u64, Error> {
        Ok(limit::read(&self.folder)?.unwrap_or(self.max_size))
    }

    /// The marks of the entries that have not reached the remote with this id.
    pub fn outbox(&self, remote: &str) -> DirOutbox {
        DirOutbox { folder: self.folder.clone(), remote: remote.into() }
    }

    /// The counts of hits and misses.
    pub fn usage(&self) -> Result<Usage, Error> {
        usage::read(&self.folder).map_err(|cause| Error::io("read", &self.folder.usage(), &cause))
    }

    /// The units that have a folder, in no order.
    pub fn units(&self) -> Result<impl Iterator<Item = UnitId> + use<>, Error> {
        let paths = match self.folder.units() {
            Err(cause) if is_absent(&cause) => None,
            paths => Some(paths.map_err(|cause| Error::io("list", self.folder.path(), &cause))?),
        };
        Ok(paths
            .into_iter()
            .flatten()
            .filter_map(|path| UnitId::parse(path.file_name()?.to_str()?)))
    }

    /// The records of a unit, in no order.
    pub fn records(&self, unit: &UnitId) -> Result<impl Iterator<Item = Listed> + use<>, Error> {
        let path = self.folder.unit(unit);
        folder::records(&path).map_err(|cause| Error::io("list", &path, &cause))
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
            _ => {
                set_aside(&path).map(|()| false).map_err(|cause| Error::io("rename", &path, &cause))
            }
        }
    }
}

/// Whether `path` is a plain file that ends as a record does, or is empty, as a power cut leaves one.
pub(super) fn is_ours(folder: &Folder, path: &Path) -> io::Result<bool> {
    let found = fs::symlink_metadata(path)?;
    Ok(found.is_file()
        && (found.len() == 0 || inspect::has_magic(folder.policy.open_for_reading(path)?)?))
}
