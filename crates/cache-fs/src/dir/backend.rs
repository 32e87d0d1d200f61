//! [`DirBackend`]: opening a cache folder, and each operation on it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jitkit_cache_core::{
    Access, Address, Backend, Blob, Error, ErrorKind, Key, Lock, Root, UnitId,
};

use super::folder::{self, Folder};
use super::lock::FileLock;
use super::options::DirOptions;
use super::outbox::DirOutbox;
use super::trust::Policy;
use super::usage::{self, Usage};
use super::{evict, limit, read, sweep, tally, write};

/// A listing of N records looks at this many times N files, and picks the newest. Looking at every
/// file would make each miss slower than the one before.
const LISTING_WINDOW: usize = 4;

/// Keeps records in the subfolder `jitkit-cache` of a root. Any number of threads and processes
/// may use one root at once, and any of them may be killed at any moment.
#[derive(Debug)]
pub struct DirBackend {
    pub(super) folder: Arc<Folder>,
    /// `None` for a remote's folder, which holds its own limit.
    max_size: Option<u64>,
    writable: bool,
    marks_use: bool,
}

impl DirBackend {
    /// Opens the cache in `root`, making it if need be, and proves that it can be written to.
    ///
    /// # Errors
    ///
    /// If it cannot be written to, or if others could have written to it.
    pub fn open(root: &Root, options: DirOptions) -> Result<Self, Error> {
        Self::create(Folder::new(root, options)?, Some(options.max_size))
    }

    /// Like [`open`](Self::open), whoever else can write to the cache. Use it only as a remote, whose
    /// records are trusted by their signatures.
    ///
    /// The folder keeps its own size limit, and at first has none. `max_size` sets or raises it.
    ///
    /// # Errors
    ///
    /// If it cannot be written to.
    pub fn open_for_anyone(root: &Root, max_size: Option<u64>) -> Result<Self, Error> {
        let backend = Self::create(Folder::with_policy(root, Policy::anyone())?, None)?;
        limit::propose(&backend.folder, max_size).map(|()| backend)
    }

    fn create(folder: Folder, max_size: Option<u64>) -> Result<Self, Error> {
        folder.create()?;
        write::probe(&folder)?;
        sweep::sweep(&folder);
        Ok(Self { folder: folder.into(), max_size, writable: true, marks_use: true })
    }

    /// Opens the cache in `root` without changing anything in it, or returns `None` if there is none.
    ///
    /// # Errors
    ///
    /// If it cannot be examined, or if others could have written to it.
    pub fn open_read_only(root: &Root, options: DirOptions) -> Result<Option<Self>, Error> {
        let folder = Folder::new(root, options)?;
        if !folder.exists()? {
            return Ok(None);
        }
        // Check that a file inside can be reached. Listing the folder would be slow, and is not
        // needed.
        match folder.tally().symlink_metadata() {
            Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => {
                Err(Error::io("read", folder.path(), &cause))
            }
            _ => Ok(Some(Self::reader(folder))),
        }
    }

    fn reader(folder: Folder) -> Self {
        Self { folder: folder.into(), max_size: None, writable: false, marks_use: false }
    }

    /// Whether [`open`](Self::open) would succeed, as far as that can be told without a change.
    pub fn could_open(root: &Root, options: DirOptions) -> bool {
        Folder::new(root, options).is_ok_and(|folder| folder.could_be_written())
    }

    /// Fails if the cache is another member's, who has not opened it to the group that shares it.
    pub(crate) fn check_group_is_admitted(&self) -> Result<(), Error> {
        self.folder.policy.check_group_is_admitted(self.folder())
    }

    /// The marks of the entries that have not reached the remote with this id.
    pub fn outbox(&self, remote: &str) -> DirOutbox {
        DirOutbox { folder: self.folder.clone(), remote: remote.into() }
    }

    /// Reads the cache in `root`, if there is one, whoever could have written to it. Use it only as
    /// a [signed layer](jitkit_cache_core::StoreBuilder::read_only_signed).
    ///
    /// # Errors
    ///
    /// If `root` is relative, and there is no working directory.
    pub fn open_untrusted(root: &Root) -> Result<Self, Error> {
        Folder::with_policy(root, Policy::anyone()).map(Self::reader)
    }

    /// Adds to the folder's counts of hits and misses.
    pub fn add_usage(&self, usage: Usage) -> Result<(), Error> {
        self.require_writable()?;
        usage::add(&self.folder, usage)
            .map_err(|cause| Error::io("update", &self.folder.usage(), &cause))
    }

    /// With `true`, a read counts as a use of the record, which keeps it from eviction, even if the
    /// folder was not opened for writing.
    #[must_use]
    pub fn marking_use(self, marks_use: bool) -> Self {
        Self { marks_use, ..self }
    }

    /// The cache's own subfolder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn require_writable(&self) -> Result<(), Error> {
        if self.writable {
            return Ok(());
        }
        let folder = self.folder().display();
        Err(Error::new(ErrorKind::Denied, format_args!("{folder} was opened read-only")))
    }
}

impl Backend for DirBackend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.get_for(address, Access::Copy)
    }

    fn get_for(&self, address: Address<'_>, access: Access) -> Result<Option<Blob>, Error> {
        read::read(&self.folder, address, access, self.marks_use && access != Access::Inspect)
    }

    fn get_tail(&self, address: Address<'_>, len: usize) -> Result<Option<(Vec<u8>, u64)>, Error> {
        read::tail(&self.folder, address, len)
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.require_writable()?;
        let limit = match self.max_size {
            Some(limit) => limit,
            None => limit::read(&self.folder)?.unwrap_or(limit::NONE),
        };
        let len = record.len() as u64;
        write::check_fits(&self.folder, len, limit)?;
        let make_room = || evict::make_room(&self.folder, len, address.key);
        let new_folders = write::write(&self.folder, address, record, make_room)?;
        let blocks = tally::blocks(len) + new_folders;
        evict::keep_within(&self.folder, limit, blocks, address.key);
        Ok(())
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.require_writable()?;
        write::remove(&self.folder.record(address))
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let path = self.folder.unit(unit);
        let records = folder::records(&path).map_err(|cause| Error::io("list", &path, &cause))?;
        let mut records: Vec<_> = records.take(limit.saturating_mul(LISTING_WINDOW)).collect();
        records.sort_by_key(|record| Reverse(record.used));
        Ok(records.into_iter().take(limit).map(|record| record.key).collect())
    }

    fn try_lock(&self, address: Address<'_>) -> Lock {
        if !self.writable {
            return Lock::Unavailable;
        }
        FileLock::try_acquire(&self.folder, &address.key.to_string())
    }

    fn path(&self, unit: &UnitId) -> Option<PathBuf> {
        Some(self.folder.unit(unit))
    }
}
