//! A web server as a remote of jitkit's compile cache.
//!
//! Most programs turn on the feature `http` of `jitkit-cache`, and never name this crate.
//!
//! A URL is `http://[USER:PASSWORD@]HOST[:PORT][/PREFIX][?OPTION=VALUE&…]`, or `https://…`. Records
//! lie under the prefix as they do in a `file://` remote's folder. A reader needs only GET, and a
//! writer PUT too.
//!
//! | option | meaning |
//! |---|---|
//! | `token`, `token_file` | a bearer token, or a file that holds one |
//! | `ca_file` | a PEM file of the certificates to trust, instead of the system's |
//!
//! The calls block, and may be made from any thread, even one of a tokio runtime.
//!
//! ```
//! use jitkit_cache_http::HttpBackend;
//! use jitkit_cache_remote::Endpoint;
//!
//! assert!(HttpBackend::open(&Endpoint::new("https://localhost/cache?token=abc")).is_ok());
//! ```

#![forbid(unsafe_code)]

mod backend;
mod config;
mod failure;

pub use backend::HttpBackend;
use jitkit_cache_remote::Scheme;

/// The schemes `http` and `https`.
pub fn schemes() -> impl IntoIterator<Item = Scheme> {
    ["http", "https"].map(|name| Scheme::new(name, HttpBackend::open))
}
