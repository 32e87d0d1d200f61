//! The steps that check Python code. Tests run against the installed wheel, as a user has it.

use anyhow::{Result, bail};
use xshell::Cmd;

use super::context::Context;
use crate::python::{Environment, Interpreter, wheel};
use crate::tool::Unavailable;

const TESTS: &str = "crates/python/tests";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Python {
    /// The one on the `PATH`, or that `--python` names.
    Usual,
    /// The same, if Cython 0.29 supports it.
    UpTo312,
    Newest,
    FreeThreaded,
}

pub(super) fn tool(cx: &Context<'_>, command: &str) -> Result<()> {
    let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
    let tools = Environment::of(cx.workspace, &cx.interpreter()?, "tools")?;
    Ok(tools.program(program).args(arguments.split_whitespace()).run()?)
}

/// Runs pytest in the folder of the tests, with the packages of a dependency group.
pub(super) fn pytest(cx: &Context<'_>, python: Python, group: &str, arguments: &str) -> Result<()> {
    let mut pytest = command(cx, python, group)?.args(["-m", "pytest"]);
    if python == Python::FreeThreaded {
        pytest = pytest.env("JITKIT_TEST_FREE_THREADED", "1");
    }
    let _inside = cx.workspace.sh.push_dir(TESTS);
    Ok(pytest.args(arguments.split_whitespace()).run()?)
}

/// Runs a host's own tests. `script` is one of ours in `tests/hosts`, with its arguments.
pub(super) fn host_suite(cx: &Context<'_>, group: &str, script: &str) -> Result<()> {
    let python = command(cx, Python::Usual, group)?.env("JITKIT_NUMBA", "on");
    Ok(python.args(format!("tests/hosts/{script}").split(' ')).run()?)
}

fn command<'a>(cx: &Context<'a>, python: Python, group: &str) -> Result<Cmd<'a>> {
    let from_conda_forge = |package| Interpreter::from_conda_forge(cx.workspace, package);
    let interpreter = match python {
        Python::Usual | Python::UpTo312 => cx.interpreter()?,
        Python::Newest => from_conda_forge("python=3.15.*=*_cp315")?,
        Python::FreeThreaded => from_conda_forge("python-freethreading=3.14")?,
    };
    if python == Python::UpTo312 && interpreter.minor > 12 {
        bail!(Unavailable(format!("{group} needs Python 3.12 or older: pass --python")));
    }
    cx.for_tests(wheel::installed(cx.workspace, &interpreter, group, "dev")?.program("python"))
}
