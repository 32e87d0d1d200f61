//! Knowing roughly how full the cache is, without listing it.
//!
//! The cache's total size is kept as the length of one tally file. Each writer appends a byte per
//! 4 KiB that it stores, which needs no lock. Only the length is read, so the content cannot be
//! damaged. Removals are not subtracted: that only brings the next eviction forward, and an
//! eviction counts afresh.

use std::fs::File;
use std::io::{self, Write};

use super::file_size::check_file_size_limit;
use super::folder::{Folder, set_aside};

pub(super) const BLOCK_LEN: u64 = 4096;

/// The blocks that a file of `len` bytes occupies.
pub(super) fn blocks(len: u64) -> u64 {
    len.div_ceil(BLOCK_LEN)
}

/// The whole blocks that fit in `len` bytes.
pub(super) fn blocks_within(len: u64) -> u64 {
    len / BLOCK_LEN
}

pub(super) struct Tally(File);

impl Tally {
    pub(super) fn open(folder: &Folder) -> io::Result<Self> {
        let path = folder.tally();
        let open = || folder.policy.open_for_writing(&path, false).map(Self);
        match open() {
            Err(_) if path.symlink_metadata().is_ok_and(|found| !found.is_file()) => {
                set_aside(&path).and_then(|()| open())
            }
            tally => tally,
        }
    }

    pub(super) fn blocks(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    /// Adds `blocks`, and returns the count before them. Zero means that the count has been lost,
    /// or that the cache is new.
    pub(super) fn add(&mut self, blocks: u64) -> io::Result<u64> {
        let before = self.blocks()?;
        check_file_size_limit(before + blocks)?;
        self.0.write_all(&vec![0; blocks as usize])?;
        Ok(before)
    }

    /// Overwrites the count. An append between the caller's last read and this call is lost until
    /// the next eviction counts again.
    pub(super) fn set(&self, folder: &Folder, blocks: u64) -> io::Result<()> {
        check_file_size_limit(blocks)?;
        if cfg!(windows) {
            // There, a handle that appends may not truncate.
            return File::options().write(true).open(folder.tally())?.set_len(blocks);
        }
        self.0.set_len(blocks)
    }
}
