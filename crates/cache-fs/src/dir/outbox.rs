//! Marks for the entries that have not reached a remote: an empty file `unsent/REMOTE.UNIT.KEY` each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use jitkit_cache_core::{Address, Error, Key, Lock, Outbox, UnitId};

use super::age::age;
use super::folder::{Folder, is_absent, is_real_dir};
use super::lock::{FileLock, UPLOAD};

/// A mark is written before its entry. If the entry is still missing after this long, nobody is
/// writing it.
const MAX_MARK_TO_ENTRY_DELAY: Duration = Duration::from_secs(60);

/// A cache folder's marks for one remote. What is marked for one remote never goes to another.
#[derive(Clone, Debug)]
pub struct DirOutbox {
    pub(super) folder: Arc<Folder>,
    pub(super) remote: String,
}

impl DirOutbox {
    /// The marked addresses, in no order.
    pub fn marked(&self) -> impl Iterator<Item = (UnitId, Key)> {
        let own = marks(&self.folder).filter(|mark| mark.remote == self.remote);
        own.map(|mark| (mark.unit, mark.key))
    }

    fn path(&self, Address { unit, key }: Address<'_>) -> PathBuf {
        self.folder.unsent().join(format!("{}.{unit}.{key}", self.remote))
    }
}

impl Outbox for DirOutbox {
    fn mark(&self, address: Address<'_>) -> Result<(), Error> {
        let (folder, path) = (&self.folder, self.path(address));
        let make = || {
            if !is_real_dir(&folder.unsent()) {
                folder.claim_dir(&folder.unsent())?;
            }
            folder.policy.open_for_writing(&path, false)
        };
        let made = match make() {
            Err(cause) if is_absent(&cause) => folder.create().map(|()| make())?,
            made => made,
        };
        made.map(drop).map_err(|cause| Error::io("create", &path, &cause))
    }

    fn unmark(&self, address: Address<'_>) {
        // A mark that stays costs one more upload.
        let _ = fs::remove_file(self.path(address));
    }

    fn abandon(&self, address: Address<'_>) -> bool {
        let path = self.path(address);
        is_as_old_as(&path, MAX_MARK_TO_ENTRY_DELAY) && fs::remove_file(path).is_ok()
    }

    /// The marks may include those of a running process, whose entry is then uploaded twice.
    fn drain(&self, visit: &mut dyn FnMut(Address<'_>) -> bool) {
        let lock = FileLock::try_acquire(&self.folder, UPLOAD);
        if !matches!(lock, Lock::Busy) {
            self.marked().all(|(unit, key)| visit(Address { unit: &unit, key }));
        }
    }
}

/// Removes the marks, for any remote, that are at least this old and whose entries are gone.
pub(super) fn remove_orphans(folder: &Folder, min_age: Duration) {
    for Mark { path, unit, key, .. } in marks(folder) {
        if is_as_old_as(&path, min_age) && !folder.record(Address { unit: &unit, key }).exists() {
            let _ = fs::remove_file(path);
        }
    }
}

fn is_as_old_as(mark: &Path, min_age: Duration) -> bool {
    let made = fs::symlink_metadata(mark).and_then(|mark| mark.modified());
    made.is_ok_and(|made| age(made, SystemTime::now()) >= min_age)
}

struct Mark {
    path: PathBuf,
    remote: String,
    unit: UnitId,
    key: Key,
}

fn marks(folder: &Folder) -> impl Iterator<Item = Mark> + use<> {
    let entries = is_real_dir(&folder.unsent()).then(|| fs::read_dir(folder.unsent()).ok());
    entries.flatten().into_iter().flatten().map_while(Result::ok).filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let (remote, address) = name.split_once('.')?;
        let (unit, key) = Address::parse(&address.replace('.', "/"))?;
        Some(Mark { path: entry.path(), remote: remote.into(), unit, key })
    })
}
