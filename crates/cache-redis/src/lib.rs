//! Redis, or a server that speaks its protocol, as a remote of jitkit's compile cache.
//!
//! Most programs turn on the feature `redis` of `jitkit-cache`, and never name this crate.
//!
//! A URL is `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?OPTION=VALUE&…]`, or `rediss://…`
//! for TLS. The host may be a node of a cluster. `redis+sentinel://HOST,HOST/PRIMARY` asks sentinels,
//! and `redis+unix:///PATH` uses a socket. `valkey` may stand for `redis`.
//!
//! | option | meaning |
//! |---|---|
//! | `prefix` | what every key starts with; by default `jitkit:` |
//! | `ttl` | how long a record lives after its last write or hit, as in `30d`; by default for ever |
//! | `max_record` | the largest upload, as in `50M`; by default a quarter of the server's `maxmemory` |
//! | `ca_file` | a PEM file of the certificates to trust, instead of the system's |
//!
//! The calls block, and may be made from any thread, even one of a tokio runtime.
//!
//! ```
//! use jitkit_cache_redis::RedisBackend;
//! use jitkit_cache_remote::Endpoint;
//!
//! assert!(RedisBackend::open(&Endpoint::new("redis://localhost/2?ttl=30d")).is_ok());
//! assert!(RedisBackend::open(&Endpoint::new("redis://localhost/2?ttl=soon")).is_err());
//! ```

#![forbid(unsafe_code)]

mod backend;
mod client;
mod config;
mod connection;
mod failure;
mod meter;
mod server;
mod slots;

pub use backend::RedisBackend;
use jitkit_cache_remote::Scheme;

/// The most that is read or written as one record: 512 MiB, which is Redis's limit for a value.
const MAX_VALUE_LEN: usize = 512 << 20;

/// The schemes `redis`, `rediss`, `redis+sentinel`, `rediss+sentinel` and `redis+unix`, and the same
/// with `valkey`.
pub fn schemes() -> impl IntoIterator<Item = Scheme> {
    config::SCHEMES.map(|(name, ..)| Scheme::new(name, RedisBackend::open))
}
