//! The checks of the stress harness, and the parts that its child processes play.

#![cfg(target_os = "linux")]

mod audit;
mod compiler;
mod group;
mod injection;
mod plant;
mod sandbox;
mod sharing;
mod storm;
#[expect(dead_code, reason = "`Compiler::get` does more than `Toy::is_hit`")]
#[path = "../../toy.rs"]
mod toy;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;
use std::{fmt, io};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::plant::Plant;

/// Puts the cache through trouble, and checks that no compile notices.
#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::Args)]
struct Options {
    /// Decides what each process does, though not how they interleave.
    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,
    /// The length of a storm. It goes on until each kind of trouble has been met.
    #[arg(long, global = true, default_value_t = 5_000)]
    operations: u64,
    /// The seconds without progress that count as a hang.
    #[arg(long, global = true, default_value = "120")]
    #[arg(value_parser = |text: &str| text.parse().map(Duration::from_secs))]
    patience: Duration,
    /// A fault to plant, which the check should catch.
    #[arg(long, global = true)]
    plant: Option<Plant>,
}

#[derive(Subcommand)]
enum Command {
    /// Processes use one cache, while they are killed and its files are damaged.
    Storm(storm::Conditions),
    /// Each file operation of a compiler's run fails in turn.
    Inject(injection::Depth),
    /// Two users take turns in a folder that their group shares.
    Group,
    /// Machines share through a remote that fails and lies, and through spoilt bundles.
    Share,
    #[command(hide = true)]
    Worker(storm::Worker),
    #[command(hide = true)]
    Injector(injection::Depth),
    #[command(hide = true)]
    Member(group::Member),
    #[command(hide = true)]
    Heal,
    #[command(hide = true)]
    Jitkit {
        #[arg(allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
}

/// Something that this machine lacks.
#[derive(Debug)]
struct Unavailable(String);

impl Unavailable {
    const STATUS: u8 = 3;

    fn because(need: &str, cause: impl Into<io::Error>) -> Self {
        Self(format!("it needs {need} ({})", cause.into()))
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Runs this process's command line.
pub fn main() -> ExitCode {
    let Args { command, options } = Args::parse();
    run(command, options).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        if error.is::<Unavailable>() { Unavailable::STATUS.into() } else { ExitCode::FAILURE }
    })
}

fn run(command: Command, options: Options) -> Result<ExitCode> {
    match command {
        Command::Storm(conditions) => storm::run(conditions, options)?,
        Command::Inject(depth) => return injection::run_in_sandbox(depth, options),
        Command::Group => group::run(options)?,
        Command::Share => sharing::run(options)?,
        Command::Worker(worker) => worker.run(options)?,
        Command::Injector(depth) => injection::run(depth, options)?,
        Command::Member(member) => member.run(options)?,
        Command::Heal => audit::heals(compiler::Job::all(), options.plant)?,
        Command::Jitkit { args } => {
            return Ok(jitkit_cli::run(["jitkit".into()].into_iter().chain(args)).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
