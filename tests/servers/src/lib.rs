//! Real servers on loopback, for tests and benchmarks.
//!
//! Each has a free port and a temporary folder, and is killed when it is dropped. Its program must
//! be on the `PATH`: `cargo xtask servers` installs them. If it is not, `start` records that the
//! test was not run and returns `None`, and the test should return.

#![forbid(unsafe_code)]

mod certificate;
mod minio;
mod process;
mod redis;
mod relay;
mod web;

pub use minio::Minio;
pub use process::free_port;
pub use redis::Redis;
pub use relay::{Pace, Relay};
pub use web::Web;
