//! A fuzz target for each parser of ours.
//!
//! They are in the workspace so that its tests keep them working. `fuzz/` links them to libFuzzer.

#![forbid(unsafe_code)]

pub mod forge;
mod targets;
#[path = "../../toy.rs"]
mod toy;

pub use targets::{TARGETS, Target};
