//! Trust on Windows, where files inherit the access list of their root and none is examined.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use jitkit_cache_core::{Error, ErrorKind, Root};

#[derive(Debug)]
pub(in crate::dir) struct Policy;

impl Policy {
    pub(in crate::dir) fn new(_root: &Root, _shared_with_group: bool) -> Self {
        Self
    }

    pub(in crate::dir) fn anyone() -> Self {
        Self
    }

    pub(in crate::dir) fn check_folder(&self, path: &Path, _link: &Metadata) -> Result<(), Error> {
        if path.is_dir() {
            return Ok(());
        }
        let message = format!("{} is not a folder; choose another cache folder", path.display());
        Err(Error::new(ErrorKind::Untrusted, message))
    }

    pub(in crate::dir) fn check(&self, _found: &Metadata) -> Result<(), &'static str> {
        Ok(())
    }

    pub(in crate::dir) fn create_root(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    pub(in crate::dir) fn is_superuser() -> bool {
        false
    }

    pub(in crate::dir) fn may_write(_folder: &Path) -> bool {
        true
    }

    pub(in crate::dir) fn admit_group(&self, _root: &Path, _cache: &Path) {}

    pub(in crate::dir) fn check_group_is_admitted(&self, _cache: &Path) -> Result<(), Error> {
        Ok(())
    }

    pub(in crate::dir) fn create_cache(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    pub(in crate::dir) fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    pub(in crate::dir) fn open_for_reading(&self, path: &Path) -> io::Result<File> {
        File::open(path)
    }

    /// Opens a file to read and overwrite, making it if need be.
    pub(in crate::dir) fn open_for_updating(&self, path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(path)
    }

    /// Opens a file, making it if need be. With `exclusive`, it must be new.
    pub(in crate::dir) fn open_for_writing(
        &self,
        path: &Path,
        exclusive: bool,
    ) -> io::Result<File> {
        // Windows locks only a handle that may read or overwrite.
        File::options().read(true).append(true).create(true).create_new(exclusive).open(path)
    }
}
