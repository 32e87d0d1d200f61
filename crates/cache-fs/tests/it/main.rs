//! cache-fs on a real file system, within one process.

mod backend;
mod eviction;
mod locators;
mod portability;
mod scratch;
#[cfg(unix)]
mod trust;
