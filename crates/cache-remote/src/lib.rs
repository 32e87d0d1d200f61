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
//! let remote = Remote::open(&scheme, Endpoint::new("memory://"), Keyring::ed25519([7; 32]))?;
//! let store = Store::builder().local(MemoryBackend::new()).remote(remote).build();
//! # Ok::<_, jitkit_cache_core::Error>(())
//! ```
//!
//! The rest is for the author of a backend:
//!
//! | item | what it does | feature |
//! |---|---|---|
//! | [`parse_options`], [`parse_duration`] | read the options of a URL | |
//! | [`Deadline`] | bounds a request, with more time for more bytes | |
//! | [`run_within`] | bounds a call that cannot time out | |
//! | `InlineRuntime`, `Worker` | run an async client for callers that block | `tokio` |
//! | `tls` | loads the certificates to trust, and configures rustls | `tls` |
//! | `http` | configures reqwest | `http` |
//! | [`program`] | finds a backend that is a separate program, and speaks its protocol | |

#![forbid(unsafe_code)]

mod ahead;
mod blocking;
mod breaker;
mod conformance;
mod deadline;
mod duration;
mod endpoint;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "tokio")]
mod inline_runtime;
mod link;
mod options;
mod per_process;
pub mod program;
mod remote;
mod scheme;
#[cfg(feature = "tls")]
pub mod tls;
mod uploads;
#[cfg(feature = "tokio")]
mod worker;

pub use ahead::save_itineraries;
pub use blocking::run_within;
pub use conformance::Verdict;
pub use deadline::Deadline;
pub use duration::parse_duration;
pub use endpoint::Endpoint;
#[cfg(feature = "tokio")]
pub use inline_runtime::InlineRuntime;
pub use options::{ESCAPE_ADVICE, parse_options};
pub use per_process::PerProcess;
pub use remote::Remote;
pub use scheme::Scheme;
pub use uploads::finish_uploads;
#[cfg(feature = "tokio")]
pub use worker::Worker;
