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

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    fn listing(path: &str, command: &clap::Command) -> String {
        let own = command.get_arguments().map(|it| match it.get_short() {
            Some(short) => format!("{path} {it} | -{short}\n"),
            None => format!("{path} {it}\n"),
        });
        let own = own.filter(|line| !line.contains("--help"));
        let below = command.get_subcommands().filter(|it| it.get_name() != "help");
        own.chain(below.map(|it| listing(&format!("{path} {}", it.get_name()), it))).collect()
    }

    /// `JITKIT_TEST_BLESS=1` writes the listing anew.
    #[test]
    fn the_interface_is_as_listed() {
        let (path, mut command) = ("../../interface/command.txt", Command::command());
        command.build();
        let head = "# Written by a test of jitkit-cli. Once released, a line here may not go.\n";
        let found = format!("{head}{}", listing(NAME, &command));
        if env::var_os("JITKIT_TEST_BLESS").is_some() {
            fs::write(path, &found).unwrap();
        }
        assert_eq!(found, fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
    }
}
