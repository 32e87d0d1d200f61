//! Mapping a record, for a runtime that is about to map the same file anyway.

#![expect(unsafe_code, reason = "mapping a file cannot be made safe")]

use std::fs::File;
use std::io;

use jitkit_cache_core::Blob;
use memmap2::MmapOptions;

pub(super) fn map(file: &File) -> io::Result<Blob> {
    // SAFETY: The bytes must not change while they are mapped. The cache never writes to a record
    // once it has its name: it replaces or unlinks the file, which leaves a mapping as it was. That
    // no other user can write to it has been checked on this handle, and the caller has accepted,
    // through `CacheImpl::maps_file`, that this user's other programs must not.
    unsafe { MmapOptions::new().populate().map(file) }.map(Blob::from_owner)
}
