//! Caches of code libraries, one kind of library to a prefix.

use jitkit_cache_core::{BoxError, CacheImpl, FunctionCache, Payload, Store, Unit};

use crate::library::CodeLibrary;
use crate::prefix::{self, PrefixError};

/// The [`Cache`](jitkit_cache_core::Cache) of one unit's code libraries of one kind.
pub type LibraryCache = FunctionCache<LibraryCacheImpl>;

/// Registers a kind of code library under `prefix`, and returns what makes caches of that kind.
///
/// Call it once for each kind, and keep the factory, for example in a `static`.
///
/// # Errors
///
/// If `prefix` is empty, or this process has registered it before.
pub fn make_library_cache(prefix: &str) -> Result<LibraryCacheFactory, PrefixError> {
    prefix::register(prefix)?;
    Ok(LibraryCacheFactory { prefix: prefix.into() })
}

/// Makes a [`LibraryCache`] for any unit. It comes from [`make_library_cache`].
#[derive(Clone, Debug)]
pub struct LibraryCacheFactory {
    prefix: String,
}

impl LibraryCacheFactory {
    /// The prefix that it was registered under.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The cache of `unit`'s libraries. It shares no entry with `unit`'s other caches, and
    /// `flush` and `disable` act on it alone.
    pub fn cache(&self, store: Store, unit: &Unit) -> LibraryCache {
        FunctionCache::new(store, unit.with_prefix(&self.prefix), LibraryCacheImpl)
    }
}

/// How a [`CodeLibrary`] is stored, and which are refused.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LibraryCacheImpl;

impl CacheImpl for LibraryCacheImpl {
    type Artifact = CodeLibrary;

    fn reduce(&self, library: &CodeLibrary) -> Result<Vec<u8>, BoxError> {
        library.to_payload()
    }

    fn rebuild(&self, payload: Payload) -> Result<CodeLibrary, BoxError> {
        CodeLibrary::from_payload(&payload)
    }
}
