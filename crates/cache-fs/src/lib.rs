//! jitkit's compile cache on disk: the directory backend, and the locators that pick its root.
//!
//! ```no_run
//! use jitkit_cache_core::{Root, Store};
//! use jitkit_cache_fs::{DirBackend, DirOptions};
//!
//! let options = DirOptions::new().max_size(500 << 20);
//! let store = Store::new(DirBackend::open(&Root::new("/var/cache/toy"), options)?);
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```
//!
//! `jitkit-cache` does this from the user's settings.

mod dir;
mod locator;

pub use dir::{
    Collected, DirBackend, DirOptions, DirOutbox, Draft, Gc, Listed, Maintenance, Usage,
};
pub use locator::{Chain, InTree, Interactive, Located, Temporary, UserProvided, UserWide};
