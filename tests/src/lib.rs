//! What the tests of several crates share.

mod not_run;
mod sandbox;

pub use not_run::not_run;
pub use sandbox::{Report, Sandbox, code};
