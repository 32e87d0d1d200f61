//! How often each specialization of an interpreter or a JIT hits, and why it fails.
//!
//! Declare a [`family!`] for each generic instruction, and count where things happen. An increment
//! is a thread-local add, and counts are exact across threads.
//!
//! ```
//! use jitkit_stats::{Detail, Family};
//!
//! jitkit_stats::family! {
//!     /// Why an attribute load could not be specialized.
//!     pub enum LoadAttr("load_attr") {
//!         Property = "property",
//!         NotFound = "not found",
//!     }
//! }
//!
//! let ((), counted) = jitkit_stats::thread_delta(|| {
//!     LoadAttr::hit();
//!     LoadAttr::Property.fail_with(|| Detail::new("Point", "x"));
//! });
//! let load_attr = counted.family("load_attr");
//! # if jitkit_stats::ENABLED {
//! assert_eq!((load_attr.counts.hit, load_attr.failure_kinds["property"]), (1, 1));
//! # }
//! ```
//!
//! With `JITKIT_STATS_DIR` set, each process writes its counts there as it exits, for
//! `jitkit stats show`. Without the default feature `enabled`, all counting compiles to nothing.

mod counters;
mod counting;
mod detail;
mod dump;
mod family;
#[cfg_attr(not(feature = "enabled"), path = "disabled.rs")]
mod live;
mod snapshot;
mod wire;

pub use counters::{Counter, Counts};
pub use counting::Family;
pub use detail::{Detail, Details, Site};
pub use dump::DumpError;
pub use family::{DynamicFamily, delta, thread_delta};
pub use live::{dump, set_detail_limit, set_details, snapshot};
pub use snapshot::{FamilyStats, Snapshot};

/// Whether this build counts anything.
pub const ENABLED: bool = cfg!(feature = "enabled");

/// What [`family!`] expands to. It is no public interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::family::Declared;
    pub use crate::live::{Declaration, Slot};
}
