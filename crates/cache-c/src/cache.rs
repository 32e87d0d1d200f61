//! Opening the cache.

use jitkit_cache::Store;

use crate::boundary::{contain, free, make};
use crate::{Error, Settings};

/// An open cache. Any number of threads may use it at once.
#[derive(Debug)]
pub struct Cache(pub(crate) Store);

/// Opens the cache. With NULL for `settings`, it follows the environment.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_cache_open(
    settings: *const Settings,
    out: *mut *mut Cache,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    unsafe {
        make("jitkit_cache_open", out, || {
            Ok(Cache(settings.as_ref().unwrap_or(&Settings::default()).resolve()?.open()?))
        })
    }
}

/// Frees a cache. Lookups and compilers that were made from it stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_cache_free(cache: *mut Cache) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(cache) }
}

/// Waits for uploads, and writes the counts of hits and misses. `exit` does so by itself; call this
/// before `_exit` or `exec`.
#[unsafe(no_mangle)]
pub extern "C" fn jitkit_finish() {
    contain(jitkit_cache::finish);
}
