//! The `install` suite: each way to `pip install` jitkit, into a new environment, and a first use.

use std::ffi::OsStr;

use anyhow::{Context as _, Result, ensure};
use xshell::cmd;

use super::Context;
use crate::python::{Environment, wheel};
use crate::tool::{self, Unavailable};

const FIRST_USE: &str = "xtask/src/ci/install/first_use.py";

pub(super) fn checkout(cx: &Context<'_>) -> Result<()> {
    install_and_use(cx, ".")
}

pub(super) fn sdist(cx: &Context<'_>) -> Result<()> {
    install_and_use(cx, wheel::sdist(cx.workspace, &cx.interpreter()?)?)
}

/// pip clones the repository, so this one sees only what is committed.
pub(super) fn git(cx: &Context<'_>) -> Result<()> {
    let sh = &cx.workspace.sh;
    tool::require(cmd!(sh, "git"), "install it")?;
    ensure!(sh.path_exists(".git"), Unavailable("this is not a git checkout".into()));
    let root = cmd!(sh, "git rev-parse --show-toplevel").read()?;
    install_and_use(cx, format!("git+file:///{}", root.trim_start_matches('/')))
}

fn install_and_use(cx: &Context<'_>, source: impl AsRef<OsStr>) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let scratch = scratch.path();
    let environment = Environment::empty(cx.workspace, &cx.interpreter()?, &scratch.join("venv"))?;
    // Nothing is reused. An sdist's files have old mtimes, so cargo would take any build as fresh.
    let install = environment.pip_install().arg("--no-cache-dir").arg(source);
    install.env("CARGO_TARGET_DIR", scratch.join("target")).run()?;

    for expected in ["compiled", "loaded"] {
        let program = environment.program("python").arg(FIRST_USE).env("JITKIT_NUMBA", "on");
        let said = program.env("JITKIT_CACHE_DIR", scratch.join("cache")).read()?;
        ensure!(said == expected, "{FIRST_USE} printed `{said}`, not `{expected}`");
    }
    Ok(())
}
