//! One process of a storm: it does seeded operations, and reports them on its standard output.

use std::io::{self, Write};
use std::sync::Mutex;
use std::{mem, process};

use anyhow::Result;
use fastrand::Rng;
use jitkit_cache::{Event, EventKind, Miss, Settings};
use jitkit_cache_fs::{Gc, Maintenance};
use rustix::process::{WaitOptions, wait};

use super::tally::Fact;
use crate::compiler::{Compiler, Job};
use crate::sandbox::MAX_SIZE;
use crate::{Options, group};

const OPERATIONS_PER_REPORT: u64 = 10;

/// The facts that have not been reported yet.
static FACTS: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[derive(clap::Args)]
pub(crate) struct Worker {
    #[arg(long)]
    user: Option<u32>,
}

impl Worker {
    pub(crate) fn run(&self, options: Options) -> Result<()> {
        self.user.map(group::become_member).transpose()?;
        let settings = Settings::from_env()?.observe(observe);
        let compiler = Compiler::open(&settings, options.plant);
        let mut rng = Rng::with_seed(options.seed);
        for done in 1..=options.operations {
            let (job, callee) = (Job::random(&mut rng), Job::random(&mut rng));
            match rng.u32(..1000) {
                ..550 => drop(compiler.get(job, || ())),
                550..600 => drop(compiler.get(job, || _ = compiler.get(callee, || ()))),
                600..605 => get_and_fork(&compiler, job),
                605..900 => drop(compiler.load(job)),
                900..988 => compiler.save(job),
                988..998 => {
                    compiler.flush(job);
                    note(Fact::Flush);
                }
                998.. => collect(&settings)?,
            }
            note(Fact::Operation);
            if done % OPERATIONS_PER_REPORT == 0 || done == options.operations {
                let mut output = io::stdout();
                output.write_all(&mem::take(&mut *FACTS.lock().expect("one thread")))?;
                output.flush()?;
            }
        }
        Ok(())
    }
}

/// Forks in the middle of the compile. Parent and child both finish it, and both drop its lock.
#[expect(unsafe_code, reason = "the standard library cannot fork")]
fn get_and_fork(compiler: &Compiler, job: Job) {
    let mut child = None;
    // SAFETY: This process has one thread.
    compiler.get(job, || child = Some(unsafe { libc::fork() }));
    match child {
        None => {}
        Some(0) => process::exit(0),
        Some(_) => {
            let (_, status) = wait(WaitOptions::empty()).ok().flatten().expect("a child");
            assert_eq!(status.exit_status(), Some(0), "the forked child failed");
            note(Fact::Fork);
        }
    }
}

fn collect(settings: &Settings) -> Result<()> {
    let in_force = settings.in_force()?;
    let cache = Maintenance::open(&in_force.roots[0], in_force.dir_options);
    // Unlike a compile, it may fail, as on a full disk.
    let gc = Gc { max_size: Some(MAX_SIZE / 2), ..Gc::default() };
    if cache.ok().flatten().is_some_and(|cache| cache.gc(gc, |_, _| ()).is_ok()) {
        note(Fact::Gc);
    }
    Ok(())
}

fn observe(event: &Event) {
    match &event.kind {
        EventKind::Hit { .. } => note(Fact::Hit),
        EventKind::Miss(Miss::Evicted) => [Fact::Miss, Fact::Evicted].into_iter().for_each(note),
        EventKind::Miss(_) => note(Fact::Miss),
        EventKind::Saved { .. } => note(Fact::Save),
        EventKind::Damaged { .. } => note(Fact::DamageMet),
        EventKind::Waited { .. } => note(Fact::Wait),
        EventKind::Failed(error) if error.to_string().contains("No space") => note(Fact::NoSpace),
        _ => {}
    }
}

fn note(fact: Fact) {
    FACTS.lock().expect("one thread").push(fact as u8);
}
