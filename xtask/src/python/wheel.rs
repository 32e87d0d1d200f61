//! Builds the wheel and the sdist with maturin.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use xshell::Cmd;

use super::{Environment, Interpreter, pins};
use crate::workspace::Workspace;

/// Builds a wheel from the work tree with one of Cargo's profiles, and returns its path.
pub(crate) fn build(
    workspace: &Workspace,
    interpreter: &Interpreter,
    profile: &str,
) -> Result<PathBuf> {
    let folder = interpreter.folder(workspace);
    let build = maturin(workspace, interpreter)?
        .args(["build", "--locked", "--profile", profile, "--interpreter"])
        .arg(&interpreter.executable)
        .env("CARGO_TARGET_DIR", workspace.wheel_target());
    product(workspace, build, &folder.join("wheel"))
}

/// Packs the sdist, and returns its path.
pub(crate) fn sdist(workspace: &Workspace, interpreter: &Interpreter) -> Result<PathBuf> {
    let pack = maturin(workspace, interpreter)?.arg("sdist");
    product(workspace, pack, &interpreter.folder(workspace).join("sdist"))
}

fn maturin<'a>(workspace: &'a Workspace, interpreter: &Interpreter) -> Result<Cmd<'a>> {
    // It builds for any Python, so one copy serves them all.
    let usual = Interpreter::find(workspace, None).ok();
    let host = usual.as_ref().unwrap_or(interpreter);
    Ok(Environment::provision(workspace, host, &pins::TOOLS)?.program("maturin"))
}

/// The one file that the command makes. Its name holds a version and a platform, so we look.
fn product(workspace: &Workspace, maturin: Cmd<'_>, out: &Path) -> Result<PathBuf> {
    workspace.sh.remove_path(out)?;
    maturin.arg("--out").arg(out).run()?;
    match &workspace.sh.read_dir(out)?[..] {
        [file] => Ok(file.clone()),
        files => bail!("maturin left {} files in {}, not one", files.len(), out.display()),
    }
}
