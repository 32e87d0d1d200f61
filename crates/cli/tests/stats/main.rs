//! Runs the `jitkit` binary on small dumps that the tests write.

mod command;
mod cpython;
mod diff;
mod files;
mod sandbox;
mod show;
