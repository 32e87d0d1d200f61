//! Runs the `jitkit` binary on small files that the tests write.

mod cache;
mod command;
mod memprof;
#[cfg(unix)]
mod run;
#[cfg(windows)]
mod run_windows;
mod sandbox;
mod stats;
