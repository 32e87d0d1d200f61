//! Many processes on one cache, while they are killed, its files are damaged and its disk fills.

mod crew;
mod sabotage;
mod tally;
mod worker;

use std::fs;

use anyhow::{Result, ensure};
use fastrand::Rng;
pub(crate) use worker::Worker;

use self::crew::Crew;
use self::sabotage::Saboteur;
use self::tally::{Fact, Tally};
use crate::sandbox::{MAX_SIZE, Sandbox};
use crate::{Options, audit, group};

/// A storm that has not met each kind of trouble after this many more operations never will.
const OVERTIME: u64 = 200_000;
/// The operations between two acts of sabotage.
const CALM: u64 = 50;

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Conditions {
    /// Keep the cache on a small disk, and fill that now and then.
    #[arg(long)]
    full_disk: bool,
    /// Split the processes between two users of one group.
    #[arg(long, conflicts_with = "full_disk")]
    two_users: bool,
}

pub(crate) fn run(conditions: Conditions, options: Options) -> Result<()> {
    let mut sandbox = Sandbox::new(options)?;
    if conditions.full_disk {
        sandbox.mount_small_disk()?;
    }
    if conditions.two_users {
        group::share(&mut sandbox)?;
    }
    let tally = rage(&sandbox, conditions, options)?;
    audit(&sandbox)?;
    print!("{tally}");
    Ok(())
}

fn rage(sandbox: &Sandbox, conditions: Conditions, options: Options) -> Result<Tally> {
    let mut rng = Rng::with_seed(options.seed);
    let mut saboteur = Saboteur::new(sandbox.root(), rng.fork(), conditions.full_disk);
    let mut crew = Crew::start(sandbox, rng.fork(), options.patience)?;
    let (mut tally, mut acts) = (Tally::default(), 0);
    let is_possible = |fact: &Fact| conditions.full_disk || !fact.needs_a_full_disk();
    loop {
        crew.supervise(&mut tally)?;
        while acts < tally.operations() / CALM {
            saboteur.strike().into_iter().for_each(|fact| tally.note(fact));
            acts += 1;
        }
        let Some(overtime) = tally.operations().checked_sub(options.operations) else { continue };
        let unmet: Vec<_> = tally.unmet().filter(is_possible).collect();
        if unmet.is_empty() {
            crew.dismiss(&mut tally)?;
            return Ok(tally);
        }
        ensure!(overtime < OVERTIME, "the storm proves too little: it never saw {unmet:?}");
    }
}

fn audit(sandbox: &Sandbox) -> Result<()> {
    sandbox.run("jitkit cache gc")?;
    audit::no_leftovers(sandbox.root())?;
    // `gc` spares a record whose end is lost, as someone else's file. A writer's eviction does not.
    let records = audit::files(sandbox.root()).into_iter().filter(|it| audit::is_record(it));
    let whole = records.flat_map(fs::read).filter(|bytes| bytes.ends_with(b"JITKIT"));
    let size: usize = whole.map(|bytes| bytes.len()).sum();
    ensure!(size as u64 <= MAX_SIZE, "gc leaves {size} bytes, past the limit of {MAX_SIZE}");

    sandbox.run("heal")?;
    // Every record has now been asked for, so no damaged one may be left, whole or not.
    sandbox.run("jitkit cache verify")?;
    sandbox.run("jitkit cache clear")?;
    let mut records = audit::files(sandbox.root());
    records.retain(|file| audit::is_record(file));
    ensure!(records.is_empty(), "leftovers after clear: {records:?}");
    Ok(())
}
