//! What takes the place of `live` without the feature `enabled`: nothing.

#[path = "live/declaration.rs"]
mod declaration;

use std::io;
use std::path::PathBuf;

pub use self::declaration::Declaration;
use crate::{Counter, Detail, Details, Snapshot};

/// Holds nothing in this build.
#[derive(Debug, Default)]
pub struct Slot;

impl Slot {
    /// An empty slot.
    pub const fn new() -> Self {
        Self
    }
}

#[inline(always)]
pub(crate) fn add(_: &'static Declaration, _: Counter, _: u64) {}

#[inline(always)]
pub(crate) fn fail(_: &'static Declaration, _: usize) {}

#[inline(always)]
pub(crate) fn add_slowly(_: &str, _: Counter, _: u64) {}

#[inline(always)]
pub(crate) fn fail_slowly(_: &str, _: &str) {}

#[inline(always)]
pub(crate) fn note(_: &str, _: &str, _: impl FnOnce() -> Detail) {}

#[inline(always)]
pub(crate) fn thread_delta<T>(work: impl FnOnce() -> T) -> (T, Snapshot) {
    (work(), snapshot())
}

/// Empty in this build.
#[inline(always)]
pub fn snapshot() -> Snapshot {
    Snapshot::default()
}

/// Does nothing in this build.
#[inline(always)]
pub fn set_details(_: Details) {}

/// Does nothing in this build.
#[inline(always)]
pub fn set_detail_limit(_: usize) {}

/// Writes nothing in this build.
#[inline(always)]
pub fn dump() -> io::Result<Option<PathBuf>> {
    Ok(None)
}
