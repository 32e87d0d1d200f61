//! Runs an adapter's example as a user would: cold, and then warm.

pub(crate) mod clif;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use xshell::Cmd;

use crate::workspace::Workspace;

pub(crate) struct Example {
    package: &'static str,
    name: &'static str,
}

pub(crate) const CLIF: Example = Example { package: "jitkit-cache-cranelift", name: "clif" };
pub(crate) const WASM: Example = Example { package: "jitkit-cache-wasmtime", name: "wasm" };

impl Example {
    /// Builds it in release, and returns its path.
    pub(crate) fn optimized(&self, workspace: &Workspace) -> Result<PathBuf> {
        let build = workspace.cargo("build").arg("--release");
        build.args(["--package", self.package, "--example", self.name]).run()?;
        Ok(self.path(workspace, "release"))
    }

    /// Where cargo puts it. `folder` is `debug` or `release`.
    pub(crate) fn path(&self, workspace: &Workspace, folder: &str) -> PathBuf {
        workspace.target.join(folder).join("examples").join(self.name)
    }
}

/// What two processes print, one after the other, that share a cache which starts empty.
pub(crate) fn run_cold_then_warm(
    workspace: &Workspace,
    example: &Path,
    inputs: &[impl AsRef<OsStr>],
) -> Result<[String; 2]> {
    let cache = tempfile::tempdir().context("cannot make a temporary folder for the cache")?;
    let run = |which: &str| {
        stdout_of(workspace.command(example).args(inputs).env("JITKIT_CACHE_DIR", cache.path()))
            .with_context(|| format!("the {which} run of {} failed", example.display()))
    };
    Ok([run("cold")?, run("warm")?])
}

/// Like [`Cmd::read`], but shows the output of a command that fails, since it says why.
fn stdout_of(command: Cmd<'_>) -> Result<String> {
    let output = Command::from(command).stderr(Stdio::inherit()).output()?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    if !output.status.success() {
        eprint!("{stdout}");
        bail!("{}", output.status);
    }
    Ok(stdout)
}
