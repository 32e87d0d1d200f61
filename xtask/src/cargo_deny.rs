//! Finds cargo-deny, or installs it under the target folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::conda_forge;
use crate::tool::{self, Unavailable};
use crate::workspace::Workspace;

const VERSION: &str = "0.19.0";

/// The program to run: the one on the `PATH` if there is one, or else our own copy.
pub(crate) fn provision(workspace: &Workspace) -> Result<PathBuf> {
    let sh = &workspace.sh;
    if tool::works(sh.cmd("cargo-deny")) {
        return Ok("cargo-deny".into());
    }

    let prefix = workspace.target.join("tools").join(format!("cargo-deny-{VERSION}"));
    let program = prefix.join("bin").join("cargo-deny");
    let installed = || tool::works(sh.cmd(&program));
    // conda-forge's build takes seconds to get, and one from source takes minutes.
    if !installed()
        && tool::works(sh.cmd("micromamba"))
        && let Err(error) = conda_forge::install(sh, &format!("cargo-deny={VERSION}"), &prefix)
    {
        eprintln!("warning: {error:#}");
    }
    if !installed() {
        install_from_source(sh, &prefix).context(Unavailable(
            "cannot install cargo-deny: check the network, or put it on the PATH".into(),
        ))?;
    }
    Ok(program)
}

fn install_from_source(sh: &Shell, prefix: &Path) -> Result<()> {
    eprintln!("Building cargo-deny from source. This takes some minutes, once.");
    sh.remove_path(prefix)?;
    // Unoptimized, it builds several times sooner, and still checks this workspace in seconds.
    cmd!(sh, "cargo install --locked --debug --root {prefix} cargo-deny@{VERSION}")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env_remove("CARGO_TARGET_DIR")
        .run()?;
    Ok(())
}
