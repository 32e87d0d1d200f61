//! The prefixes in use in this process. Two kinds of library under one would share their entries.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Why [`make_library_cache`](crate::make_library_cache) cannot have a prefix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PrefixError {
    /// The empty prefix belongs to the function cache.
    #[error("the empty prefix is reserved for function caches; name the kind of library")]
    Reserved,
    /// This prefix was registered earlier in the process.
    #[error("the prefix `{0}` is already registered; share its factory, or choose another prefix")]
    Taken(String),
}

/// Takes `prefix` for the rest of the process's life.
pub(crate) fn register(prefix: &str) -> Result<(), PrefixError> {
    if prefix.is_empty() {
        return Err(PrefixError::Reserved);
    }
    let is_new = TAKEN.lock().unwrap_or_else(PoisonError::into_inner).insert(prefix.into());
    if is_new { Ok(()) } else { Err(PrefixError::Taken(prefix.into())) }
}
