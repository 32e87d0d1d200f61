//! A compiler's run, over and over, with each of its file operations failing in turn.

mod seccomp;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use jitkit_cache::{DirOptions, Keyring, Root, Settings};
use jitkit_cache_admin::{Admin, Filter, ImportOptions};
use jitkit_cache_fs::{Gc, Maintenance};
use libc::{EACCES, EIO, ENOLCK, ENOSPC, ENOSYS, ESTALE};

use self::seccomp::Call;
use crate::compiler::{Compiler, Job};
use crate::plant::Plant;
use crate::sandbox::Sandbox;
use crate::{Options, audit};

const ERRORS: [i32; 6] = [ESTALE, ENOLCK, ENOSYS, EIO, ENOSPC, EACCES];
/// A run makes a few hundred. One that makes this many is trying again without end.
const MAX_CALLS: usize = 2_000;

const PLAIN: Job = Job { function: 2, signature: 0, rate: 0 };
const DEPENDENT: Job = Job { function: 3, signature: 0, rate: 1 };
const MAPPED: Job = Job { function: 0, signature: 0, rate: 0 };

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Depth {
    /// Try every error and every extent at each operation, instead of taking them in rotation.
    #[arg(long)]
    exhaustive: bool,
}

/// What else fails, after the chosen operation.
#[derive(Clone, Copy, Debug)]
enum Extent {
    Nothing,
    /// As on a file system that lacks a feature.
    ItsKind,
    /// As when a server has gone.
    Everything,
}

/// The real settings choose the user's own cache when a root fails, so this needs another home.
pub(crate) fn run_in_sandbox(depth: Depth, options: Options) -> Result<ExitCode> {
    let mut sandbox = Sandbox::new(options)?;
    // It only saves time.
    let _ = sandbox.mount_small_disk();
    let mut injector = sandbox.child(&format!("injector --seed={}", options.seed))?;
    let status = injector.args(depth.exhaustive.then_some("--exhaustive")).status()?;
    Ok((status.code().with_context(|| format!("the injector ended with {status}"))? as u8).into())
}

pub(crate) fn run(depth: Depth, options: Options) -> Result<()> {
    let extents = [Extent::Nothing, Extent::ItsKind, Extent::Everything];
    let faults: Vec<_> = ERRORS.iter().flat_map(|&it| extents.map(|extent| (it, extent))).collect();
    let mut rotation = faults.iter().cycle().skip(options.seed as usize % faults.len());
    let faults_per_call = if depth.exhaustive { faults.len() } else { 1 };
    let (mut runs, mut kinds) = (0, Vec::new());
    for index in 0.. {
        for &(error, extent) in rotation.by_ref().take(faults_per_call) {
            let Some(call) = fail(index, error, extent, options)? else {
                ensure!(kinds.contains(&"flock"), "the filter saw only {kinds:?}");
                println!("{runs} runs, for {index} file operations: {}", kinds.join(", "));
                return Ok(());
            };
            runs += 1;
            if !kinds.contains(&call) {
                kinds.push(call);
            }
        }
    }
    unreachable!("a run has fewer than {MAX_CALLS} calls")
}

/// Runs the scenario with the file operation at `index` failing, if there is one, and audits the cache.
fn fail(index: usize, error: i32, extent: Extent, options: Options) -> Result<Option<Call>> {
    let settings = Settings::from_env()?;
    let root = settings.in_force()?.roots.remove(0);
    prepare(&settings, root.path())?;

    let (mut calls, mut first) = (0, None);
    let decide = |call| {
        calls += 1;
        ensure!(calls < MAX_CALLS, "it hangs, trying again without end");
        let fails = match (first, extent) {
            (None, _) => calls > index,
            (Some(_), Extent::Nothing) => false,
            (Some(first), Extent::ItsKind) => call == first,
            (Some(_), Extent::Everything) => true,
        };
        first = first.or(fails.then_some(call));
        Ok(fails.then_some(error))
    };
    let scenario = {
        let (root, bundle) = (root.clone(), std::env::temp_dir().join("bundle"));
        move || scenario(settings, &root, &bundle, options.plant)
    };
    let verdict = seccomp::supervise(scenario, decide, options.patience).and_then(|()| {
        collect(&root)?;
        audit::no_leftovers(root.path())?;
        audit::heals([PLAIN, DEPENDENT, MAPPED], options.plant)
    });
    let Some(call) = first else { return verdict.map(|()| None) };
    let error = io::Error::from_raw_os_error(error);
    verdict.with_context(|| {
        format!("with \"{error}\" from call {index}, {call}, and then {extent:?}")
    })?;
    Ok(Some(call))
}

/// Leaves a cache with an old entry, a damaged one, and the remains of a killed process.
fn prepare(settings: &Settings, root: &Path) -> Result<()> {
    let folder = audit::folder(root);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let compiler = Compiler::open(settings, None);
    let records = || audit::files(root).into_iter().filter(|file| audit::is_record(file));
    compiler.save(PLAIN);
    records().try_for_each(|record| fs::write(record, ""))?;
    compiler.save(MAPPED);
    records().try_for_each(|record| File::open(record)?.set_modified(SystemTime::UNIX_EPOCH))?;
    fs::write(folder.join("tmp/writing-0-abandoned"), "half a record")?;
    Ok(fs::write(folder.join("locks").join("0".repeat(64)), "")?)
}

/// Takes each path of the cache once.
fn scenario(settings: Settings, root: &Root, bundle: &Path, plant: Option<Plant>) {
    // Too small for the mapped entry, so the first write evicts.
    let compiler = Compiler::open(&settings.clone().max_size(64 << 10), plant);
    for job in [MAPPED, PLAIN, PLAIN, DEPENDENT, Job { rate: 2, ..DEPENDENT }, DEPENDENT] {
        compiler.get(job, || ());
    }
    compiler.flush(PLAIN);
    // Unlike a compile, these may fail.
    let _ = carry_in_a_bundle(&settings, bundle);
    let _ = collect(root);
}

/// Exports the cache, takes an entry out, and imports it again.
fn carry_in_a_bundle(settings: &Settings, bundle: &Path) -> Result<()> {
    let admin = Admin::new(&settings.clone().keyring(Keyring::ed25519([1; 32])))?;
    admin.export(File::create(bundle)?, &Filter::new())?;
    Compiler::open(settings, None).flush(DEPENDENT);
    admin.import(bundle, ImportOptions::new())?;
    Ok(())
}

fn collect(root: &Root) -> Result<()> {
    let cache = Maintenance::open(root, DirOptions::new())?.context("the cache is gone")?;
    cache.gc(Gc { max_size: Some(16 << 10), ..Gc::default() }, |_, _| ())?;
    Ok(())
}
