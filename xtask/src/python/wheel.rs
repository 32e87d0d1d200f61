//! Builds the wheel and the sdist with maturin.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use xshell::Cmd;

use super::environment::Environment;
use super::interpreter::Interpreter;
use crate::workspace::Workspace;

/// A dependency group's environment, with a wheel of the work tree in one of Cargo's profiles.
pub(crate) fn installed<'a>(
    workspace: &'a Workspace,
    python: &Interpreter,
    group: &str,
    profile: &str,
) -> Result<Environment<'a>> {
    let build = maturin(workspace, python)?
        .args(["build", "--locked", "--compression-level=1", "--profile", profile, "--interpreter"])
        .arg(&python.executable)
        .env("CARGO_TARGET_DIR", workspace.wheel_target());
    let wheel = product(workspace, build, &python.folder(workspace).join("wheel"))?;
    Environment::of(workspace, python, group)?.with(&wheel)
}

/// Packs the sdist, and returns its path.
pub(crate) fn sdist(workspace: &Workspace, python: &Interpreter) -> Result<PathBuf> {
    let pack = maturin(workspace, python)?.arg("sdist");
    product(workspace, pack, &python.folder(workspace).join("sdist"))
}

fn maturin<'a>(workspace: &'a Workspace, python: &Interpreter) -> Result<Cmd<'a>> {
    // It builds for any Python, so one copy serves them all.
    let usual = Interpreter::find(workspace, None).ok();
    Ok(Environment::of(workspace, usual.as_ref().unwrap_or(python), "tools")?.program("maturin"))
}

/// The one file that the command makes. Its name holds a version and a platform, so we look.
pub(crate) fn product(workspace: &Workspace, maturin: Cmd<'_>, out: &Path) -> Result<PathBuf> {
    workspace.sh.remove_path(out)?;
    maturin.arg("--out").arg(out).run()?;
    match &workspace.sh.read_dir(out)?[..] {
        [file] => Ok(file.clone()),
        files => bail!("maturin left {} files in {}, not one", files.len(), out.display()),
    }
}
