//! Each way to `pip install` jitkit, into a new environment, and then a Numba program.

use std::ffi::OsStr;

use anyhow::{Context as _, Result, ensure};

use super::outside::{build_in, git_url};
use crate::ci::context::Context;
use crate::python::uv::lock_file;
use crate::python::{Environment, wheel};

const PROGRAM: &str = "import numba; assert numba.njit(lambda x: x + 1)(1) == 2";

pub(in crate::ci) fn from_checkout(cx: &Context<'_>) -> Result<()> {
    install_and_use(cx, ".")
}

pub(in crate::ci) fn from_sdist(cx: &Context<'_>) -> Result<()> {
    install_and_use(cx, wheel::sdist(cx.workspace, &cx.interpreter()?)?)
}

pub(in crate::ci) fn from_git(cx: &Context<'_>) -> Result<()> {
    install_and_use(cx, format!("git+{}", git_url(cx)?))
}

fn install_and_use(cx: &Context<'_>, source: impl AsRef<OsStr>) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let scratch = scratch.path();
    let environment = Environment::at(cx.workspace, &cx.interpreter()?, scratch.join("venv"))?;
    environment.pip("install")?.arg("pip").run()?;
    // Optimizing would take minutes, and show nothing more about what is packaged.
    let install =
        environment.program("pip").arg("install").env("MATURIN_PEP517_ARGS", "--profile=dev");
    let install = install.envs(build_in(cx, cx.workspace.wheel_target())?);
    install.arg("--no-cache-dir").arg(source).run()?;
    let installed = environment.program("pip").arg("freeze").read()?;
    ensure!(installed.lines().count() == 1, "pip installed more than jitkit:\n{installed}");

    environment.pip("install")?.arg("--requirement").arg(lock_file("numba")).run()?;
    let _outside = cx.workspace.sh.push_dir(scratch);
    for flags in [&[][..], &["--fail-on-compile"]] {
        let run = environment.program("jitkit").arg("run").args(flags).arg("--");
        let run = run.arg(environment.path("python")).args(["-c", PROGRAM]);
        run.env("JITKIT_CACHE_DIR", "cache").run()?;
    }
    Ok(())
}
