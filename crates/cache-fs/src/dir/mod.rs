//! The directory backend: one immutable file for each record, and no index but the listing.

mod evict;
mod folder;
#[cfg(unix)]
mod fork;
mod lock;
mod maintenance;
mod map;
mod options;
mod read;
mod retry;
mod sweep;
mod tally;
mod trust;
mod usage;
mod write;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use folder::Folder;
pub use folder::Listed;
use jitkit_cache_core::{
    Access, Address, Backend, Blob, Error, ErrorKind, Key, Lock, Root, UnitId,
};
use lock::FileLock;
pub use maintenance::{Collected, Draft, Gc, Maintenance};
pub use options::DirOptions;
use trust::Policy;
pub use usage::Usage;

/// A listing with a limit picks the newest among this many times as many files. Looking at all of
/// them would make each miss slower than the one before.
const LISTING_WINDOW: usize = 4;

/// Keeps records in the subfolder `jitkit-cache` of a root. Any number of threads and processes
/// may use one root at once, and any of them may be killed at any moment.
#[derive(Debug)]
pub struct DirBackend {
    folder: Folder,
    max_size: u64,
    writable: bool,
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

    /// For a remote, whose records are trusted by their signatures.
    pub(crate) fn open_for_anyone(root: &Root, options: DirOptions) -> Result<Self, Error> {
        Self::create(Folder::with_policy(root, Policy::anyone())?, options)
    }

    fn create(folder: Folder, options: DirOptions) -> Result<Self, Error> {
        folder.create()?;
        write::probe(&folder)?;
        sweep::sweep(&folder);
        Ok(Self { folder, max_size: options.max_size, writable: true })
    }

    /// Opens the cache in `root` without changing anything in it, or returns `None` if there is none.
    ///
    /// # Errors
    ///
    /// If it cannot be examined, or if others could have written to it.
    pub fn open_read_only(root: &Root, options: DirOptions) -> Result<Option<Self>, Error> {
        let folder = Folder::new(root, options)?;
        Ok(folder.exists()?.then_some(Self { folder, max_size: options.max_size, writable: false }))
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
        })
    }

    /// Adds to the folder's counts of hits and misses.
    #[doc(hidden)]
    pub fn add_usage(&self, usage: Usage) -> Result<(), Error> {
        self.require_writable()?;
        usage::add(&self.folder, usage).map_err(|it| Error::io("update", &self.folder.usage(), &it))
    }

    pub(crate) fn record_path(&self, address: Address<'_>) -> PathBuf {
        self.folder.record(address)
    }

    /// A copy of a record. With `touch`, that counts as a use of it.
    pub(crate) fn read(&self, address: Address<'_>, touch: bool) -> Result<Option<Blob>, Error> {
        read::read(&self.folder, address, Access::Copy, touch)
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
        read::read(&self.folder, address, access, self.writable && access != Access::Inspect)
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
