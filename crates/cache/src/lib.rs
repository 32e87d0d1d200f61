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
//! A compiler needs this crate alone, and few of its names:
//!
//! | to | use |
//! |---|---|
//! | get a [`Store`] | [`open`], or [`Settings`], which lists the environment variables |
//! | say what is compiled | [`Unit`], [`Inputs`], [`Dependencies`] |
//! | wrap a compile in a closure | [`FunctionCache`], with [`RawBytes`] or a [`CacheImpl`] |
//! | ask first, and save later | [`Store::lookup`] |
//!
//! The modules hold the rest, by topic.

mod exit;
pub mod journal;
mod log;
mod network_folder;
mod settings;
mod source_caches;
mod usage;

#[doc(no_inline)]
pub use backend::*;
#[doc(no_inline)]
pub use events::*;
pub use exit::{finish, finish_briefly};
pub use jitkit_cache_core::{
    BoxError, Cache, CacheImpl, Dependencies, Fingerprint, FunctionCache, Inputs, Lookup, Origin,
    Overload, Payload, RawBytes, Store, Unit, inspect,
};
#[doc(no_inline)]
pub use lookup::*;
#[doc(no_inline)]
pub use remote::*;
pub use settings::{Settings, SettingsError};
#[doc(no_inline)]
pub use source::*;

pub mod backend {
    //! Where entries are stored: the layers of a store, and how to write a new kind.

    pub use jitkit_cache_core::{
        Access, Address, Backend, Blob, Error, ErrorKind, Key, Lock, MAX_RECORD_LEN, MemoryBackend,
        StoreBuilder, UnitId, conformance,
    };
    pub use jitkit_cache_fs::{DirBackend, DirOptions};

    pub use crate::settings::{InForce, Mode};
}

pub mod events {
    //! What the cache did, and why it missed.

    pub use jitkit_cache_core::{Change, Event, EventKind, LOG_TARGET, Level, Miss};
}

pub mod lookup {
    //! The two-step call in full: its options and its steps, and values for its inputs.

    pub use jitkit_cache_core::{
        Entry, Fingerprinter, NullCache, Pending, Question, Saved, Search, Step, Value,
    };
}

pub mod remote {
    //! Storage that machines share, and the keys that sign what goes there.

    pub use jitkit_cache_core::{Forgery, KeyId, Keyring, Outbox, RemoteLayer, Signature, Upload};
    pub use jitkit_cache_remote::{
        Endpoint, Remote, Scheme, Verdict, finish_uploads, parse_duration,
    };
}

pub mod source {
    //! Keying code by its source file, and picking a folder for it.

    pub use jitkit_cache_core::{Locator, Root, Source};
    pub use jitkit_cache_fs::{InTree, Interactive, Temporary, UserProvided, UserWide};

    pub use crate::source_caches::SourceCaches;
}

/// Opens the cache that the environment describes.
///
/// # Errors
///
/// Only for a setting that is wrong. Trouble with a folder or a remote is a warning, and the cache
/// goes on without it.
pub fn open() -> Result<Store, SettingsError> {
    Settings::from_env()?.open()
}
