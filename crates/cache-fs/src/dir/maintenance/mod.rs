//! Working on a whole cache from outside, while programs go on using it.
//!
//! Only a plain file with a key's name, in a real folder with a unit's name, is taken for a record,
//! and only one that also [looks like ours](records::is_ours) is ever deleted or replaced. Someone who swaps
//! a folder for a link between that look and the act could redirect it; but whoever can write here
//! can run code as this user already.

mod draft;
mod gc;
mod records;

pub use draft::Draft;
pub use gc::{Collected, Gc};
pub use records::Maintenance;
