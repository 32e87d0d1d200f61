//! A bucket of S3, or of a service like it, as a remote of jitkit's compile cache.
//!
//! Most programs turn on the feature `s3` of `jitkit-cache`, and never name this crate.
//!
//! A URL is `s3://BUCKET[/PREFIX][?OPTION=VALUE&…]`. Credentials come from AWS's usual variables,
//! a profile, or the container's or the machine's role. The options `endpoint` and `region` take the place of
//! `AWS_ENDPOINT_URL` and `AWS_REGION`.
//!
//! The calls block, and may be made from any thread, even one of a tokio runtime.
//!
//! ```
//! use jitkit_cache_remote::Endpoint;
//! use jitkit_cache_s3::S3Backend;
//!
//! let endpoint = Endpoint::new("s3://builds/jitkit?endpoint=http://localhost:9000");
//! let variables = [("AWS_ACCESS_KEY_ID", "ann"), ("AWS_SECRET_ACCESS_KEY", "secret")];
//! assert!(S3Backend::open_with(&endpoint, variables).is_ok());
//! ```

#![forbid(unsafe_code)]

mod backend;
mod config;
mod failure;
mod http;
mod identity;
mod profile;
mod temporary;
mod variables;

pub use backend::S3Backend;
use jitkit_cache_remote::Scheme;

/// The scheme `s3`.
pub fn schemes() -> impl IntoIterator<Item = Scheme> {
    [Scheme::new("s3", S3Backend::open)]
}
