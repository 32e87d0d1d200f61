//! The cache's own subfolder: where things are in it, and how it is made and listed.
//!
//! ```text
//! ROOT/jitkit-cache/
//!     UNIT/KEY      records
//!     tmp/          records that are being written
//!     locks/        a file for each compile in progress
//!     unsent/       a file for each entry that has not reached the remote
//!     jitkit.limit  in a remote's folder, its size limit
//!     jitkit.tally  its length says how full the cache is
//!     jitkit.usage  hits and misses
//! ```

use std::fs::{self, DirEntry};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use jitkit_cache_core::{Address, Error, Key, Root, UnitId};

use super::file_size::check_file_size_limit;
use super::options::DirOptions;
use super::trust::Policy;

const NAME: &str = "jitkit-cache";

/// Files that keep the folder out of backups (<https://bford.info/cachedir/>) and out of git.
const MARKERS: [(&str, &str); 2] = [
    ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n# jitkit's compile cache\n"),
    (".gitignore", "*\n"),
];

#[derive(Debug)]
pub(super) struct Folder {
    root: PathBuf,
    path: PathBuf,
    pub(super) policy: Policy,
}

impl Folder {
    pub(super) fn new(root: &Root, options: DirOptions) -> Result<Self, Error> {
        Self::with_policy(root, Policy::new(root, options.shared_with_group))
    }

    pub(super) fn with_policy(root: &Root, policy: Policy) -> Result<Self, Error> {
        // The program may change its working directory later.
        let root =
            path::absolute(root.path()).map_err(|cause| Error::io("find", root.path(), &cause))?;
        Ok(Self { path: root.join(NAME), root, policy })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn unit(&self, unit: &UnitId) -> PathBuf {
        self.path.join(unit.as_str())
    }

    pub(super) fn record(&self, address: Address<'_>) -> PathBuf {
        let mut path = PathBuf::with_capacity(self.path.as_os_str().len() + 128);
        path.extend([
            &*self.path,
            address.unit.as_str().as_ref(),
            address.key.to_string().as_ref(),
        ]);
        path
    }

    pub(super) fn temporaries(&self) -> PathBuf {
        self.path.join("tmp")
    }

    pub(super) fn locks(&self) -> PathBuf {
        self.path.join("locks")
    }

    pub(super) fn unsent(&self) -> PathBuf {
        self.path.join("unsent")
    }

    pub(super) fn limit(&self) -> PathBuf {
        self.path.join("jitkit.limit")
    }

    pub(super) fn tally(&self) -> PathBuf {
        self.path.join("jitkit.tally")
    }

    pub(super) fn usage(&self) -> PathBuf {
        self.path.join("jitkit.usage")
    }

    /// Whether the folder is there. It is an error if it is, and cannot be trusted.
    pub(super) fn exists(&self) -> Result<bool, Error> {
        match fs::symlink_metadata(&self.path) {
            Ok(link) => self.policy.check_folder(&self.path, &link).map(|()| true),
            Err(cause) if is_absent(&cause) => Ok(false),
            Err(cause) => Err(Error::io("examine", &self.path, &cause)),
        }
    }

    /// Makes whatever is missing. Writers call it again when the folder vanishes under them.
    pub(super) fn create(&self) -> Result<(), Error> {
        let is_new = self
            .policy
            .create_root(&self.root)
            .and_then(|()| is_new(self.policy.create_cache(&self.path)));
        let is_new = is_new.map_err(|cause| Error::io("create", &self.path, &cause))?;
        self.policy.admit_group(&self.root, &self.path);
        self.exists()?;
        if is_new {
            for (name, text) in MARKERS {
                // The cache works without them.
                let marker = self.policy.open_for_writing(&self.path.join(name), false);
                let _ = marker.and_then(|mut marker| {
                    check_file_size_limit(text.len() as u64)?;
                    marker.write_all(text.as_bytes())
                });
            }
        }
        for path in [self.temporaries(), self.locks()] {
            self.claim_dir(&path).map_err(|cause| Error::io("create", &path, &cause))?;
        }
        Ok(())
    }

    /// Makes sure that `path`, inside the cache, is a real folder. Returns whether it had to be
    /// created.
    pub(super) fn claim_dir(&self, path: &Path) -> io::Result<bool> {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_dir()) {
            set_aside(path)?;
        }
        is_new(self.policy.create_dir(path))
    }

    /// Whether it is trusted and could be written to, or made. Nothing is changed to find out.
    pub(super) fn could_be_written(&self) -> bool {
        let temporaries = self.temporaries();
        let nearest = temporaries.ancestors().find(|path| path.exists());
        self.exists().is_ok() && nearest.is_some_and(|dir| dir.is_dir() && Policy::may_write(dir))
    }

    /// The folders of units. Links are not followed.
    pub(super) fn units(&self) -> io::Result<impl Iterator<Item = PathBuf> + use<>> {
        let is_unit = |entry: &DirEntry| {
            entry.file_name().to_str().and_then(UnitId::parse).is_some()
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
        };
        Ok(fs::read_dir(&self.path)?
            .map_while(Result::ok)
            .filter(is_unit)
            .map(|entry| entry.path()))
    }
}

fn is_new(created: io::Result<()>) -> io::Result<bool> {
    match created {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|()| true),
    }
}

/// A record as a listing shows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// Its key.
    pub key: Key,
    /// The length of its file.
    pub len: u64,
    /// When it was last written or loaded, to the hour.
    pub used: SystemTime,
}

/// The records in a unit's folder. What is not a plain file with a key for a name is not ours.
pub(super) fn records(unit: &Path) -> io::Result<impl Iterator<Item = Listed> + use<>> {
    let entries = match fs::symlink_metadata(unit).and_then(|found| match found.is_dir() {
        true => fs::read_dir(unit).map(Some),
        false => Ok(None),
    }) {
        Err(cause) if is_absent(&cause) => None,
        entries => entries?,
    };
    Ok(entries.into_iter().flatten().map_while(Result::ok).filter_map(|entry| {
        let key = Key::from_hex(entry.file_name().to_str()?)?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Listed { key, len: metadata.len(), used: metadata.modified().ok()? })
    }))
}

/// Renames a foreign file or folder to `NAME.foreign-…`, since the cache needs its name and must
/// not destroy it.
pub(super) fn set_aside(path: &Path) -> io::Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    match fs::rename(path, path.with_added_extension(format!("foreign-{now:x}"))) {
        Err(cause) if is_absent(&cause) => Ok(()),
        result => result,
    }
}

/// Whether `path` is a folder, and not a link to one.
pub(super) fn is_real_dir(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

/// Whether an error means that nothing is at a path, or that it has just been removed.
pub(super) fn is_absent(cause: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, StaleNetworkFileHandle};
    matches!(cause.kind(), NotFound | NotADirectory | StaleNetworkFileHandle)
}
