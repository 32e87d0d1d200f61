//! The `cython-suite` step: fetches Cython's own tests, for `tests/hosts/cython_suite.py` to run
//! under Cython's checker and under ours.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::context::Context;
use crate::python::{Environment, Interpreter, wheel};
use crate::tool;
use crate::workspace::Workspace;

pub(super) fn run(cx: &Context<'_>) -> Result<()> {
    let workspace = cx.workspace;
    tool::require_cc(&workspace.sh)?;
    let interpreter = cx.interpreter()?;
    let environment = wheel::installed(workspace, &interpreter, "cython-3", "dev")?;
    let folder = interpreter.folder(workspace).join("cython-suite");
    let sdist = unpack_sdist(workspace, &environment, &folder)?;
    let suite = environment.program("python").arg("tests/hosts/cython_suite.py");
    // The modules are built inside the sdist, so that another release never meets them.
    Ok(suite.args([sdist.join("tests/run"), sdist.join("checked-build")]).run()?)
}

/// Returns the top folder of the pinned release. Only the sdist has the tests.
fn unpack_sdist(
    workspace: &Workspace,
    environment: &Environment<'_>,
    folder: &Path,
) -> Result<PathBuf> {
    let version = ["-c", "import Cython; print(Cython.__version__)"];
    let version = environment.program("python").args(version).read()?;
    let release = format!("cython-{version}");
    let archive = folder.join(format!("{release}.tar.gz"));
    if !archive.exists() {
        // uv cannot download.
        let pip = workspace.command(Interpreter::find(workspace, None)?.executable);
        let download = pip.args(["-m", "pip", "download", "--no-deps", "--no-binary=cython"]);
        let download = download.arg(format!("cython=={version}"));
        download.arg("--dest").arg(folder).run().context("cannot download Cython's sdist")?;
    }
    workspace.command("tar").arg("-xzf").arg(archive).arg("-C").arg(folder).run()?;
    Ok(folder.join(release))
}
