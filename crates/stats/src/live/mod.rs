//! The counts of this process.
//!
//! Each thread counts a declared family in a *slab* of its own, without a lock or an atomic
//! read-modify-write. What is rare, or has no fixed shape, goes into one table under one lock.

mod process;
mod registry;
mod slab;
mod table;
mod thread;

pub use process::dump;
pub use registry::snapshot;
pub(crate) use table::{add_slowly, fail_slowly, note};
pub use table::{set_detail_limit, set_details};
pub use thread::Slot;
pub(crate) use thread::{add, fail, thread_delta};
