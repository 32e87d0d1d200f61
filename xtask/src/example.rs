//! Runs an adapter's example as a user would: cold, and then warm.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workspace::Workspace;

pub(crate) struct Example {
    package: &'static str,
    name: &'static str,
}

pub(crate) const CLIF: Example = Example { package: "jitkit-cache-cranelift", name: "clif" };
pub(crate) const WASM: Example = Example { package: "jitkit-cache-wasmtime", name: "wasm" };

/// Large crates that take no part in compiling a function for a JIT, or in a local hit.
const UNTIMED: [&str; 7] = [
    "cranelift-object",
    "cranelift-reader",
    "curve25519-dalek",
    "ed25519-dalek",
    "encoding_rs",
    "gimli",
    "object",
];

impl Example {
    /// Builds it in release, and returns its path. To build sooner, it leaves out the pass that
    /// optimizes across a crate's parts, and does not optimize [`UNTIMED`].
    pub(crate) fn optimized(&self, workspace: &Workspace) -> Result<PathBuf> {
        let plain =
            UNTIMED.map(|name| format!("--config=profile.release.package.{name}.opt-level=0"));
        let build =
            workspace.cargo("build").args(["--release", "--config=profile.release.lto='off'"]);
        let build = build.args(plain);
        build.args(["--package", self.package, "--example", self.name]).run()?;
        Ok(self.path(workspace, "release"))
    }

    /// Where cargo puts it. `folder` is `debug` or `release`.
    pub(crate) fn path(&self, workspace: &Workspace, folder: &str) -> PathBuf {
        workspace.target.join(folder).join("examples").join(self.name)
    }
}

/// What one run of an example has printed.
pub(crate) struct Run(String);

impl Run {
    /// The number before the last `word`: 4 for `loaded`, in `7 compiled, 4 loaded; 9 runs passed`.
    pub(crate) fn number(&self, word: &str) -> Result<f64> {
        let words = Vec::from_iter(self.0.split([' ', ',', ';', '\n']));
        let pair = words.windows(2).rfind(|pair| pair[1] == word);
        let number = pair.and_then(|pair| pair[0].parse().ok());
        number.with_context(|| format!("the example printed no number of `{word}`:\n{}", self.0))
    }
}

/// Runs two processes, one after the other, with one cache that starts empty. The first must
/// compile something, and the second must load all of it.
pub(crate) fn run_cold_then_warm(
    workspace: &Workspace,
    example: &Path,
    inputs: &[impl AsRef<OsStr>],
) -> Result<[Run; 2]> {
    let cache = tempfile::tempdir().context("cannot make a temporary folder for the cache")?;
    let run = |which: &str| {
        let command = workspace.command(example).args(inputs).env("JITKIT_CACHE_DIR", cache.path());
        let output = Command::from(command).stderr(Stdio::inherit()).output()?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(
            output.status.success(),
            "the {which} run ended with {}:\n{printed}",
            output.status
        );
        Ok(Run(printed))
    };
    let runs = [run("cold")?, run("warm")?];
    check_all_was_loaded(&runs).map(|()| runs)
}

fn check_all_was_loaded([cold, warm]: &[Run; 2]) -> Result<()> {
    let compiled = cold.number("compiled")?;
    ensure!(compiled > 0.0, "the cold run compiled nothing");
    // A function that two files share is loaded even by the cold run.
    let (saved, loaded) = (compiled + cold.number("loaded")?, warm.number("loaded")?);
    ensure!(loaded == saved, "the warm run loaded {loaded} of {saved}");
    let again = warm.number("compiled")?;
    ensure!(again == 0.0, "the warm run compiled {again}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warm_run_must_load_all_that_the_cold_run_had() {
        let check = |outputs: [&str; 2]| {
            let verdict = check_all_was_loaded(&outputs.map(|output| Run(output.into())));
            verdict.map_or_else(|error| error.to_string(), |()| "ok".into())
        };
        let (cold, warm) = ("f compiled\n8 compiled, 1 loaded\n", "0 compiled, 9 loaded; 2 runs\n");
        assert_eq!(check([cold, warm]), "ok");
        assert_eq!(check([cold, cold]), "the warm run loaded 1 of 9");
        assert_eq!(check([cold, "2 compiled, 9 loaded"]), "the warm run compiled 2");
        assert_eq!(check([warm, warm]), "the cold run compiled nothing");
        assert_eq!(check([cold, "?"]), "the example printed no number of `loaded`:\n?");
    }
}
