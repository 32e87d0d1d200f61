//! The heart of jitkit's compile cache: keys, traits, the entry format and the driver.
//!
//! Two promises shape all of it. **A hit is the code that compiling now would give:** when in
//! doubt, the cache misses. **Trouble in the cache never fails a compile:** it is reported as an
//! [`Event`], and the compiler runs.
//!
//! This crate does no I/O and starts no thread. Most compilers want `jitkit-cache`, which re-exports it
//! and makes a [`Store`] on disk from the user's settings.
//!
//! ```
//! use jitkit_cache_core::{Cache, FunctionCache, Inputs, MemoryBackend, Origin, RawBytes, Store, Unit};
//!
//! let store = Store::new(MemoryBackend::new());
//! let cache = FunctionCache::new(store, Unit::new("toy", "geometry", "area"), RawBytes);
//! let inputs = Inputs::new().signature("(f64)").compiler_version("1.0").code(b"pi * r * r");
//! let compile = |_: &mut _| Ok::<_, std::io::Error>(vec![0xc3]);
//!
//! assert!(matches!(cache.get_or_compile(&inputs, compile)?.origin, Origin::Compiled(_)));
//! assert_eq!(cache.get_or_compile(&inputs, compile)?.origin, Origin::Loaded);
//! # Ok::<_, std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod backend;
mod cache;
mod error;
mod event;
mod format;
pub mod inspect;
mod key;
mod keyring;
mod locator;
mod lookup;
mod miss;
mod overload;
mod report;
mod store;

pub use backend::{
    Access, Address, Backend, Lock, MemoryBackend, Outbox, RemoteLayer, conformance,
};
pub use cache::{Cache, CacheImpl, FunctionCache, NullCache, RawBytes};
pub use error::{BoxError, Error, ErrorKind};
pub use event::{Event, EventKind, LOG_TARGET};
pub use format::{Blob, MAX_RECORD_LEN, Payload};
pub use key::{Dependencies, Fingerprint, Fingerprinter, Inputs, Key, Unit, UnitId, Value};
pub use keyring::{Forgery, KeyId, Keyring, Signature};
pub use locator::{Locator, Root, Source};
pub use lookup::{Entry, Lookup, Pending, Question, Search, Step, Upload};
pub use miss::{Change, Miss};
pub use overload::{Origin, Overload, Saved};
pub use store::{Store, StoreBuilder};
pub use tracing::Level;
