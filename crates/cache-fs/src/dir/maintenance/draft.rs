//! Writing a record that is too large to hold in memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use jitkit_cache_core::{Address, Error};
use tempfile::NamedTempFile;

use super::records::{Maintenance, is_ours};
use crate::dir::file_size::check_file_size_limit;
use crate::dir::folder::{is_absent, set_aside};
use crate::dir::{evict, tally, write};

/// A temporary file in the cache. No reader sees it until it is published, and dropping removes it.
///
/// Writes append, wherever it has been read from.
#[derive(Debug)]
pub struct Draft<'a> {
    cache: &'a Maintenance,
    file: NamedTempFile,
    len: u64,
}

impl Maintenance {
    /// Starts an empty file.
    pub fn draft(&self) -> Result<Draft<'_>, Error> {
        let folder = &self.folder;
        // A sweep may remove the file before it is locked. Check now: a stream cannot be restarted.
        let start = || {
            let file = write::locked_temporary(folder)?;
            file.path().metadata().map(|_| file)
        };
        let file = write::with_restarts(folder, &folder.temporaries(), start, |_| false)?;
        Ok(Draft { cache: self, file, len: 0 })
    }
}

impl Draft<'_> {
    /// Makes it the record at `address`, at once, and evicts if that passes the size limit. What is
    /// in the way is replaced if it is a record, and otherwise renamed.
    ///
    /// Returns the bytes that it counts towards the limit.
    pub fn publish(mut self, address: Address<'_>) -> Result<u64, Error> {
        let (folder, max_size) = (&self.cache.folder, self.cache.size_limit()?);
        write::check_fits(folder, self.len, max_size)?;
        let path = folder.record(address);
        let place = || self.place(address, &path);
        let new_folders = write::with_restarts(folder, &path, place, |_| false)?;
        let blocks = tally::blocks(self.len) + new_folders;
        evict::keep_within(folder, max_size, blocks, address.key);
        Ok(blocks * tally::BLOCK_LEN)
    }

    fn place(&mut self, address: Address<'_>, path: &Path) -> io::Result<u64> {
        let folder = &self.cache.folder;
        let is_new = folder.claim_dir(&folder.unit(address.unit))?;
        match is_ours(folder, path) {
            Ok(true) => {}
            Err(cause) if is_absent(&cause) => {}
            _ => set_aside(path)?,
        }
        Ok(u64::from(is_new) + write::place(folder, &mut self.file, address, path)?)
    }
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_file_size_limit(self.len + bytes.len() as u64)?;
        self.file.as_file_mut().write(bytes).inspect(|&written| self.len += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Draft<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.as_file_mut().read(buffer)
    }
}

impl Seek for Draft<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.as_file_mut().seek(position)
    }
}
