//! Runs `.clif` files and their `; run:` lines, defining every function through the cache.
//!
//! ```text
//! cargo run --release -p jitkit-cache-cranelift --example clif -- FILE_OR_DIR...
//! ```
//!
//! The first run compiles, and the second loads. The cache is used in `program.rs`.

mod files;
mod host;
mod program;
mod source;
mod tally;
mod target;
mod trampoline;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use jitkit_cache_cranelift::{CraneliftCache, Store};

use crate::program::Program;
use crate::source::Source;
use crate::tally::{Skip, Tally};

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if arguments.is_empty() {
        eprintln!("usage: clif FILE_OR_DIR...");
        return ExitCode::from(2);
    }
    let store = match jitkit_cache::open() {
        Ok(store) => store,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    };

    let mut tally = Tally::default();
    for (path, found) in files::find(&arguments) {
        // Cranelift panics on some input that it does not support. That fails one file, not all.
        let outcome = found.and_then(|()| {
            catch_unwind(AssertUnwindSafe(|| run_file(&path, &store, &mut tally)))
                .unwrap_or_else(|_| Err(anyhow!("Cranelift panicked")))
        });
        if let Err(error) = outcome {
            tally.stopped(&path, &error);
        }
    }
    println!("{tally}");
    if tally.all_passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_file(path: &Path, store: &Store, tally: &mut Tally) -> Result<()> {
    let Source { isa, functions, runs } = Source::read(path)?;
    if functions.is_empty() {
        return Err(Skip::because("it has no functions"));
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let cache = CraneliftCache::new(store.clone(), stem);
    let program = Program::load(isa, functions, &cache, |name, origin, time| {
        tally.defined(path, name, origin, time);
    })?;
    for run in &runs {
        let outcome = run.command.run(|_, arguments| Ok(program.call(run.function, arguments)));
        if run.is_check() {
            tally.ran(path, outcome);
        }
    }
    Ok(())
}
