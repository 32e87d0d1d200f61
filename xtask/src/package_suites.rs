//! `cargo xtask package-suites`: provides the packages for `tests/hosts/package_suites.py`.

use anyhow::Result;

use crate::python::{Interpreter, wheel};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// `quantecon`, `numbagg` or `numba`, or any module of their tests; by default the first three.
    suites: Vec<String>,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let interpreter = Interpreter::find(workspace, None)?;
    let environment = wheel::installed(workspace, &interpreter, "numba-packages", "dev")?;
    let script = environment.program("python").arg("tests/hosts/package_suites.py");
    Ok(script.args(&options.suites).run()?)
}
