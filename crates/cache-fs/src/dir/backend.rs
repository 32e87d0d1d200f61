//! [`DirBackend`]: opening a cache folder, and each operation on it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use jitkit_cache_core::{
    Access, Address, Backend, Blob, Error, ErrorKind, Key, Lock, Root, UnitId,
};

use super::folder::{self, Folder};
use super::lock::FileLock;
use super::options::DirOptions;
use super::trust::Policy;
use super::usage::{self, Usage};
use super::{evict, read, sweep, tally, write};

/// A listing with a limit picks the newest among this many times as many files. Looking at all of
/// them would make each miss slower than the one before.
const LISTING_WINDOW: usize = 4;

/// Keeps records in the subfolder `jitkit-cache` of a root. Any number of threads and processes
/// may use one root at once, and any of them may be killed at any moment.
#[derive(Debug)]
pub struct DirBackend {
    pub(super) folder: Folder,
    pub(super) max_size: u64,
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
        Self::create(Folder::new(root, options)?, options)
    }

    /// Like [`open`](Self::open), whoever else can write to the cache. Use it only as a remote, whose
    /// records are trusted by their signatures.
    ///
    /// # Errors
    ///
    /// If it cannot be written to.
    pub fn open_for_anyone(root: &Root, options: DirOptions) -> Result<Self, Error> {
        Self::create(Folder::with_policy(root, Policy::anyone())?, options)
    }

    fn create(folder: Folder, options: DirOptions) -> Result<Self, Error> {
        folder.create()?;
        write::probe(&folder)?;
        sweep::sweep(&folder);
        Ok(Self { folder, max_size: options.max_size, writable: true, marks_use: true })
    }

    /// Opens the cache in `root` without changing anything in it, or returns `None` if there is none.
    ///
    /// # Errors
    ///
    /// If it cannot be examined, or if others could have written to it.
    pub fn open_read_only(root: &Root, options: DirOptions) -> Result<Option<Self>, Error> {
        let folder = Folder::new(root, options)?;
        Ok(folder.exists()?.then_some(Self {
            folder,
            max_size: options.max_size,
            writable: false,
            marks_use: false,
        }))
    }

    /// Reads the cache in `root`, if there is one, whoever could have written to it. Use it only as
    /// a [signed layer](jitkit_cache_core::StoreBuilder::read_only_signed).
    ///
    /// # Errors
    ///
    /// If `root` is relative, and there is no working directory.
    pub fn open_untrusted(root: &Root) -> Result<Self, Error> {
        Ok(Self {
            folder: Folder::with_policy(root, Policy::anyone())?,
            max_size: 0,
            writable: false,
            marks_use: false,
        })
    }

    /// Adds to the folder's counts of hits and misses.
    pub fn add_usage(&self, usage: Usage) -> Result<(), Error> {
        self.require_writable()?;
        usage::add(&self.folder, usage).map_err(|it| Error::io("update", &self.folder.usage(), &it))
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
        let (len, limit) = (record.len() as u64, self.max_size);
        write::check_fits(&self.folder, len, limit)?;
        let new_folders = write::write(&self.folder, address, record)?;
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
