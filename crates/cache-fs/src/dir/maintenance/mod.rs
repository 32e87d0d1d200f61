//! Working on a whole cache from outside, while programs go on using it.
//!
//! A record is a plain file named after a key, in a real folder named after a unit. A record is
//! deleted or replaced only if it also [looks like ours](records::is_ours). Swapping a folder for a
//! link between that check and the removal could redirect the removal, but whoever can write here
//! can already run code as this user.

mod draft;
mod gc;
mod records;

pub use draft::Draft;
pub use gc::{Collected, Gc};
pub use records::Maintenance;
