//! What the tests of several crates share, and the examples in the docs, as doc tests.

mod docs;
mod not_run;
mod sandbox;

pub use not_run::not_run;
pub use sandbox::{Report, Sandbox, code};
