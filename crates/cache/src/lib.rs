//! A compile cache that never serves stale or damaged code. Settings in, a ready cache out.
//!
//! ```no_run
//! use jitkit_cache::{Cache, FunctionCache, Inputs, RawBytes, Unit};
//!
//! # fn compile(source: &str) -> std::io::Result<Vec<u8>> { Ok(source.into()) }
//! # let source = "pi * r * r";
//! let store = jitkit_cache::open()?;
//! let cache = FunctionCache::new(store, Unit::new("toy", "geometry", "area"), RawBytes);
//! let inputs = Inputs::new().compiler_version("1.0").target("x86_64").code(source);
//! let machine_code = cache.get_or_compile(&inputs, |_| compile(source))?.artifact;
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Settings`] lists the environment variables. All of `jitkit-cache-core` is re-exported, so a
//! compiler needs this crate alone.

mod exit;
pub mod journal;
mod log;
mod network_folder;
mod settings;
mod source_caches;
mod usage;

pub use exit::finish;
pub use jitkit_cache_core::*;
pub use jitkit_cache_fs::{DirBackend, DirOptions, InTree, Interactive, UserProvided, UserWide};
pub use jitkit_cache_remote::{
    self as remote, Endpoint, Remote, Scheme, finish_uploads, parse_duration,
};
pub use settings::{InForce, Mode, Settings, SettingsError};
pub use source_caches::SourceCaches;

/// Opens the cache that the environment describes.
///
/// # Errors
///
/// Only for a setting that is wrong. Trouble with a folder or a remote is a warning, and the cache
/// goes on without it.
pub fn open() -> Result<Store, SettingsError> {
    Settings::from_env()?.open()
}
