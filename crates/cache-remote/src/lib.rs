//! What all remotes of jitkit's compile cache share.
//!
//! A [`Remote`] turns any backend into the last layer of a store. It uploads in the background,
//! pauses a server that has failed, hides the URL's password, and reconnects in a forked child.
//!
//! ```
//! use jitkit_cache_core::{Keyring, MemoryBackend, Store};
//! use jitkit_cache_remote::{Endpoint, Remote, Scheme};
//!
//! let scheme = Scheme::new("memory", |_endpoint| Ok(MemoryBackend::new()));
//! let remote = Remote::open(&scheme, Endpoint::new("memory://"), Keyring::new([7; 32]))?;
//! let store = Store::builder().local(MemoryBackend::new()).remote(remote).build();
//! # Ok::<_, jitkit_cache_core::Error>(())
//! ```

#![forbid(unsafe_code)]

mod breaker;
mod duration;
mod endpoint;
mod process;
mod remote;
mod scheme;
mod uploads;

pub use duration::parse_duration;
pub use endpoint::Endpoint;
pub use process::PerProcess;
pub use remote::Remote;
pub use scheme::Scheme;
pub use uploads::finish_uploads;
