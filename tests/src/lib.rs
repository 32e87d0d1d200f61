//! What the tests of several crates share.

mod not_run;
mod runnable;
mod sandbox;

pub use not_run::not_run;
pub use runnable::runnable;
pub use sandbox::{Report, Sandbox, code};
