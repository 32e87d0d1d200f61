//! Checks the GitHub Actions workflow with actionlint.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::conda_forge;
use crate::tool::{self, Unavailable};
use crate::workspace::Workspace;

pub(crate) fn lint(workspace: &Workspace) -> Result<()> {
    let actionlint = provision(workspace)?;
    Ok(cmd!(workspace.sh, "{actionlint} .github/workflows/ci.yml").run()?)
}

/// The program to run: the one on the `PATH` if there is one, or else our own copy.
fn provision(workspace: &Workspace) -> Result<PathBuf> {
    let sh = &workspace.sh;
    if tool::works(sh.cmd("actionlint")) {
        return Ok("actionlint".into());
    }
    let prefix = workspace.target.join("tools/actionlint");
    let program = prefix.join("bin/actionlint");
    if !tool::works(sh.cmd(&program)) {
        conda_forge::install(sh, "actionlint", &prefix)
            .context(Unavailable("put actionlint or micromamba on the PATH".into()))?;
    }
    Ok(program)
}
