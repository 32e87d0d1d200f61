//! What is known of a family when the program is compiled. `disabled.rs` shares this file.

use std::thread::LocalKey;

use super::Slot;

/// A family as [`family!`](crate::family!) declares it.
#[derive(Debug)]
pub struct Declaration {
    /// The family's name.
    pub name: &'static str,
    /// The text of each reason.
    pub reasons: &'static [&'static str],
    /// Where each thread keeps its counters.
    pub slot: LocalKey<Slot>,
}
