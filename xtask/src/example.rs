//! Runs an adapter's example as a user would: in release, cold and then warm.

pub(crate) mod clif;

use std::ffi::OsStr;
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
    /// What two processes print, one after the other, that share a cache which starts empty.
    pub(crate) fn run_cold_then_warm(
        &self,
        workspace: &Workspace,
        inputs: &[impl AsRef<OsStr>],
    ) -> Result<[String; 2]> {
        self.cargo(workspace, "build").run()?;
        let cache = tempfile::tempdir().context("cannot make a temporary folder for the cache")?;
        let run = |which: &str| {
            let command = self.cargo(workspace, "run").args(["--quiet", "--"]).args(inputs);
            stdout_of(command.env("JITKIT_CACHE_DIR", cache.path()))
                .with_context(|| format!("the {which} run of the `{}` example failed", self.name))
        };
        Ok([run("cold")?, run("warm")?])
    }

    fn cargo<'a>(&self, workspace: &'a Workspace, subcommand: &str) -> Cmd<'a> {
        workspace.cargo(subcommand).args(["--release", "-p", self.package, "--example", self.name])
    }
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
