//! uv, and the lock file that it writes for each dependency group of `pyproject.toml`.
//!
//! They are not one `uv.lock`, since most groups conflict, and that file names the index that was used.

use anyhow::{Context, Result};
use xshell::Cmd;

use super::interpreter::Interpreter;
use crate::tool::{self, Unavailable};
use crate::workspace::Workspace;

const RELEASE: &str = "uv==0.13.15";

/// Our own copy, which pip installs under the target folder.
pub(crate) fn uv(workspace: &Workspace) -> Result<Cmd<'_>> {
    let folder = workspace.target.join("tools").join(RELEASE.replace("==", "-"));
    let program = folder.join(if cfg!(windows) { "Scripts" } else { "bin" }).join("uv");
    if !tool::works(workspace.sh.cmd(&program)) {
        let python = workspace.command(Interpreter::find(workspace, None)?.executable);
        python.args(["-m", "venv", "--clear"]).arg(&folder).run()?;
        let install =
            workspace.command(program.with_file_name("pip")).args(["install", "-q", RELEASE]);
        install.run().context(Unavailable("cannot install uv: check the network".into()))?;
    }
    // A test may edit an installed file, which must not reach uv's cache through a link.
    Ok(workspace.command(program).args(["--quiet", "--no-config"]).env("UV_LINK_MODE", "copy"))
}

pub(crate) fn lock_file(group: &str) -> String {
    format!("xtask/locks/{group}.txt")
}

/// `cargo xtask lock`. A version that is locked already stays, if the group still allows it.
pub(crate) fn lock(workspace: &Workspace) -> Result<()> {
    let manifest = workspace.sh.read_file("pyproject.toml")?;
    let (_, groups) = manifest.split_once("[dependency-groups]").context("it has no groups")?;
    let groups = groups.lines().filter_map(|line| line.split_once(" = ["));
    for group in
        groups.map(|(name, _)| name.trim_matches('"')).filter(|it| !it.starts_with("with-"))
    {
        let compile =
            uv(workspace)?.args(["pip", "compile", "--universal", "--python-version=3.11"]);
        let compile = compile.args(["--no-header", "--no-annotate", "--group", group]);
        compile.arg("--output-file").arg(lock_file(group)).run()?;
    }
    Ok(())
}
