//! What is alive, and whose it is: the source of `retained`, `at_peak` and the timeline.
//!
//! A process has one [`Level`], and one or more [`Ledger`]s that report to it. A host whose threads
//! allocate at once gives each ledger a share of the addresses, and a lock.

mod blocks;
mod ledger;
mod level;

pub use blocks::{Block, Owner};
pub use ledger::{Held, Ledger};
pub use level::Level;
