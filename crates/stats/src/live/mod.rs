//! The counts of this process.
//!
//! Each thread counts a declared family in a *slab* of its own, without a lock or an atomic
//! read-modify-write. What is rare, or has no fixed shape, goes into one table under one lock.
//!
//! Each module imports only those before it: `slab`, `declaration`, `registry`, `thread`, `fork`,
//! `process`, `table`, `count`.

mod count;
mod declaration;
#[cfg(unix)]
mod fork;
mod process;
mod registry;
mod slab;
mod table;
mod thread;

pub(crate) use count::{add, fail};
pub use declaration::Declaration;
pub use process::{dump, snapshot};
pub use slab::Slot;
pub(crate) use table::{add_slowly, fail_slowly, note};
pub use table::{set_detail_limit, set_details};
pub(crate) use thread::thread_delta;
