//! Each platform's toy compiler fills a cache, and every other's must load all of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::deadline;
use super::runner::Runner;
use super::table::Outcome;

/// Names that some file systems refuse, fold or encode in their own way; then a large entry; then
/// one that is keyed by a source file. A step with no `=` gets a function.
const STEPS: &[&str] =
    &["f", "F", "CON", "<locals>", "größe", "a\\b/c", "size=1000000", "large", "source=m.toy", "g"];

/// A platform whose toy compiler runs here.
pub(super) struct Party<'a> {
    pub(super) name: &'static str,
    pub(super) runner: Runner<'a>,
    pub(super) toyc: PathBuf,
}

/// Has `reader` load what each of the other `parties` writes.
pub(super) fn run(reader: &Party<'_>, parties: &[Party<'_>]) -> Result<Outcome> {
    let mut count = 0;
    for writer in parties.iter().filter(|party| party.name != reader.name) {
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        fs::write(folder.path().join("m.toy"), "source\r\ntext\n")?;
        writer.expect("compiled: first time", folder.path())?;
        let loaded = reader.expect("loaded", folder.path());
        loaded.with_context(|| format!("what {} wrote does not load", writer.name))?;
        count += 1;
    }
    Ok(match count {
        0 => Outcome::Left("it takes a second platform that runs"),
        _ => Outcome::Ran { count, skipped: Vec::new() },
    })
}

impl Party<'_> {
    /// Gets each function, with the cache in `folder`. toyc itself checks the code that it gets.
    fn expect(&self, fate: &str, folder: &Path) -> Result<()> {
        let output = deadline::run(&mut self.command(folder), deadline::PROGRAM)?;
        let functions = STEPS.iter().filter(|step| !step.contains('='));
        let name = self.name;
        ensure!(
            output.lines().eq(functions.map(|_| fate)),
            "{name} did not say {fate:?}:\n{output}"
        );
        Ok(())
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = self.runner.command(&self.toyc);
        // A relative path means the same to every platform.
        command.args(STEPS).current_dir(folder).env("JITKIT_CACHE_DIR", "cache");
        command
    }
}
