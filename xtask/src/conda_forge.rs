//! Installs packages from conda-forge, with micromamba.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::tool::{self, Unavailable};
use crate::workspace::Workspace;

/// Makes `prefix` anew, with what `arguments` name: packages, and perhaps another `--platform`.
pub(crate) fn install(sh: &Shell, arguments: &str, prefix: &Path) -> Result<()> {
    // micromamba refuses a folder that an interrupted install left behind.
    sh.remove_path(prefix)?;
    cmd!(sh, "micromamba create --yes --quiet --prefix {prefix}")
        .args(arguments.split(' '))
        .args(["--override-channels", "--channel", "conda-forge"])
        .run()?;
    Ok(())
}

/// The program on the `PATH` if there is one, or else our own copy from `package`.
pub(crate) fn program(workspace: &Workspace, name: &str, package: &str) -> Result<PathBuf> {
    let prefix = workspace.target.join("tools").join(package.replace('=', "-"));
    let (sh, own) = (&workspace.sh, prefix.join("bin").join(name));
    if let Some(found) = [name.into(), own.clone()].into_iter().find(|it| tool::works(sh.cmd(it))) {
        return Ok(found);
    }
    let unavailable = || Unavailable(format!("put {name} or micromamba on the PATH"));
    install(sh, package, &prefix).with_context(unavailable)?;
    Ok(own)
}
