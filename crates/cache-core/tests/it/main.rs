//! cache-core through its public interface, on the backend in memory.

mod dependencies;
mod format;
mod keys;
mod layers;
mod locking;
mod lookups;
mod misses;
mod remote;
mod toy;
mod units;
mod verifying;
