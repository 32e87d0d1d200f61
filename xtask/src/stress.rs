//! `cargo xtask stress`: the checks of `tests/stress` at full length, in release.

use std::process::{Command, ExitCode};
use std::time::{Instant, SystemTime};

use anyhow::Result;

use crate::workspace::Workspace;

/// The harness's exit status for a check that this machine cannot run. It has printed why.
const UNAVAILABLE: i32 = 3;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Decides what each process does, though not how they interleave [default: from the clock]
    #[arg(long)]
    seed: Option<u64>,
    /// The length of the first storm that can run. The others have a twentieth of it.
    #[arg(long, default_value_t = 1_000_000)]
    operations: u64,
    /// Fail if a check could not run.
    #[arg(long)]
    strict: bool,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<ExitCode> {
    workspace.cargo("build").args(["--release", "--package", "jitkit-stress"]).run()?;
    let harness = workspace.target.join("release/jitkit-stress");
    let seed = options.seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    println!("Seed {seed}");

    // The first storm that this machine can run is the long one.
    let mut operations = options.operations;
    let mut status = ExitCode::SUCCESS;
    for check in
        ["storm --full-disk", "storm", "storm --two-users", "group", "share", "inject --exhaustive"]
    {
        let check = match check.starts_with("storm") || check == "share" {
            true => format!("{check} --operations {operations}"),
            false => check.into(),
        };
        println!("\n{check} --seed {seed}");
        let command = workspace.command(&harness).args(check.split(' '));
        let started = Instant::now();
        let ended = Command::from(command.arg(format!("--seed={seed}"))).status()?;
        let (verdict, is_fine) = match ended.code() {
            Some(0) => ("passed", true),
            Some(UNAVAILABLE) => ("not run", !options.strict),
            _ => ("FAILED", false),
        };
        if ended.code() != Some(UNAVAILABLE) {
            operations = options.operations / 20;
        }
        println!("{verdict}, after {:.0?}", started.elapsed());
        if !is_fine {
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
