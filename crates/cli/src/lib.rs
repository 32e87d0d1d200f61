//! The `jitkit` command, as a function that a binary or the wheel can call.
//!
//! Each tool has a module with its own subcommands. A subcommand prints nothing: it returns an
//! outcome, so that colour, closed pipes and exit codes are dealt with in one place.

#![forbid(unsafe_code)]

mod cache;
mod input;
mod memprof;
mod outcome;
mod output;
mod quantity;
mod report;
mod run;
mod stats;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::outcome::Outcome;

const NAME: &str = "jitkit";

/// Tools for the runtimes of compilers and interpreters
#[derive(Parser)]
#[command(name = NAME, bin_name = NAME, version)]
#[command(after_help = "Exit status: 0 fine, 1 found a problem, 2 wrong use.")]
enum Command {
    /// Look into the compile cache, trim it, and carry it to other machines
    #[command(subcommand)]
    Cache(cache::Command),
    /// Run a command with every Numba function cached, and say what it loaded and compiled
    Run(run::Run),
    /// Read specialization statistics, from jitkit or from CPython
    #[command(subcommand)]
    Stats(stats::Command),
    /// Read profiles of memory by line
    #[command(subcommand)]
    Memprof(memprof::Command),
    /// Print a shell's completion script
    Completions { shell: Shell },
}

/// Runs the command line `args`, whose first item is the program's name.
///
/// Returns the exit status: 0 for fine, 1 for a problem found, 2 for wrong use. It never exits the
/// process. It writes to the process's standard output and standard error.
///
/// ```
/// assert_eq!(jitkit_cli::run(["jitkit", "--version"].map(Into::into)), 0);
/// ```
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    match Command::try_parse_from(args) {
        Ok(Command::Cache(command)) => command.run(),
        Ok(Command::Run(command)) => command.run(),
        Ok(Command::Stats(command)) => command.run(),
        Ok(Command::Memprof(command)) => command.run(),
        Ok(Command::Completions { shell }) => completions(shell),
        Err(help_or_error) => help_or_error.into(),
    }
    .print()
}

fn completions(shell: Shell) -> Outcome {
    // Into memory, since the generator panics when a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), NAME, &mut script);
    Outcome::fine(String::from_utf8_lossy(&script).into())
}
