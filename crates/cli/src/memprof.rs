//! `jitkit memprof`: its subcommands.

mod diff;
mod input;
mod page;
mod show;
mod source;
mod timeline;

use crate::outcome::Outcome;

/// Said in place of the listings, so that an empty profile does not look like a failure to print.
const NOTHING_MEASURED: &str = "No function was measured.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Merge profiles, and show what each line allocated
    Show(show::Show),
    /// Compare two profiles line by line, and fail if memory grew
    Diff(diff::Diff),
}

impl Command {
    pub(crate) fn run(&self) -> Outcome {
        match self {
            Self::Show(show) => show.run(),
            Self::Diff(diff) => diff.run(),
        }
    }
}
