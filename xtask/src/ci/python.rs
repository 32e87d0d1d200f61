//! The steps that check Python code. Tests run against the installed wheel, as a user has it.

use anyhow::{Result, bail};
use xshell::Cmd;

use super::Context;
use crate::python::pins::{self, Pins};
use crate::python::{Environment, Interpreter};
use crate::tool::{Unavailable, require_cc};

const NUMBA_TESTS: &str = "crates/python/tests/numba_plugin";
const CYTHON_TESTS: &str = "crates/python/tests/cython_host";
const MEMPROF_TESTS: &str = "crates/python/tests/memory";
const SPARK_TESTS: &str = "crates/python/tests/spark_host";

pub(super) fn format(cx: &Context<'_>) -> Result<()> {
    Ok(tool(cx, "ruff")?.args(["format", "--check"]).run()?)
}

pub(super) fn lint(cx: &Context<'_>) -> Result<()> {
    Ok(tool(cx, "ruff")?.args(["check", "--output-format=concise"]).run()?)
}

pub(super) fn types(cx: &Context<'_>) -> Result<()> {
    Ok(tool(cx, "mypy")?.run()?)
}

/// Every test that has no step of its own.
pub(super) fn newest_numba(cx: &Context<'_>) -> Result<()> {
    let pytest = pytest(cx, &cx.interpreter()?, &pins::NUMBA_0_68)?;
    let others = [CYTHON_TESTS, MEMPROF_TESTS, SPARK_TESTS].map(|it| format!("--ignore={it}"));
    Ok(pytest.arg("--numprocesses=2").args(others).run()?)
}

/// The tests that Numba's version affects most. The others would take too long for every run.
pub(super) fn older_numba(cx: &Context<'_>, pins: &Pins) -> Result<()> {
    let tests = ["addresses", "extensions", "parts", "sameness"];
    let tests = tests.map(|it| format!("{NUMBA_TESTS}/test_{it}.py"));
    Ok(pytest(cx, &cx.interpreter()?, pins)?.arg("--numprocesses=2").args(tests).run()?)
}

/// From 3.12 the watcher is another one, and each Python has its own bytecode.
pub(super) fn numba_on_newest_python(cx: &Context<'_>) -> Result<()> {
    let interpreter = Interpreter::from_conda_forge(cx.workspace, pins::NEWEST_PYTHON)?;
    let pytest = pytest(cx, &interpreter, &pins::NUMBA_ON_NEWEST_PYTHON)?;
    let tests = ["bytecode", "extensions"].map(|it| format!("{NUMBA_TESTS}/test_{it}.py"));
    Ok(pytest.arg("--numprocesses=2").args(tests).run()?)
}

pub(super) fn cython_3(cx: &Context<'_>) -> Result<()> {
    Ok(cython_tests(cx, &cx.interpreter()?, &pins::CYTHON_3)?.run()?)
}

pub(super) fn cython_0_29(cx: &Context<'_>) -> Result<()> {
    let interpreter = cx.interpreter()?;
    if interpreter.minor > 12 {
        bail!(Unavailable("Cython 0.29 needs Python 3.12 or older: pass --python".into()));
    }
    Ok(cython_tests(cx, &interpreter, &pins::CYTHON_0_29)?.run()?)
}

pub(super) fn free_threaded(cx: &Context<'_>) -> Result<()> {
    let interpreter = Interpreter::from_conda_forge(cx.workspace, pins::FREE_THREADED_PYTHON)?;
    let tests = cython_tests(cx, &interpreter, &pins::CYTHON_3)?;
    let tests = tests.arg(format!("{MEMPROF_TESTS}/test_lines.py"));
    Ok(tests.env("JITKIT_TEST_FREE_THREADED", "1").run()?)
}

pub(super) fn memprof(cx: &Context<'_>) -> Result<()> {
    Ok(pytest(cx, &cx.interpreter()?, &pins::MEMPROF)?.arg(MEMPROF_TESTS).run()?)
}

pub(super) fn memprof_newest(cx: &Context<'_>) -> Result<()> {
    let interpreter = Interpreter::from_conda_forge(cx.workspace, pins::NEWEST_PYTHON)?;
    Ok(pytest(cx, &interpreter, &pins::MEMPROF_NEWEST)?.arg(MEMPROF_TESTS).run()?)
}

pub(super) fn spark(cx: &Context<'_>) -> Result<()> {
    Ok(pytest(cx, &cx.interpreter()?, &pins::SPARK)?.arg(SPARK_TESTS).run()?)
}

pub(super) fn numba_suite(cx: &Context<'_>, pins: &Pins) -> Result<()> {
    let python = python(cx, &cx.interpreter()?, pins)?;
    Ok(python.arg("tests/hosts/numba_suite.py").env("JITKIT_NUMBA", "on").run()?)
}

pub(super) fn spark_suite(cx: &Context<'_>) -> Result<()> {
    Ok(python(cx, &cx.interpreter()?, &pins::SPARK)?.arg("tests/hosts/spark_suite.py").run()?)
}

fn tool<'a>(cx: &Context<'a>, name: &str) -> Result<Cmd<'a>> {
    Ok(Environment::provision(cx.workspace, &cx.interpreter()?, &pins::TOOLS)?.program(name))
}

/// With one worker, since each would compile the modules again.
fn cython_tests<'a>(cx: &Context<'a>, interpreter: &Interpreter, pins: &Pins) -> Result<Cmd<'a>> {
    require_cc(&cx.workspace.sh)?;
    Ok(pytest(cx, interpreter, pins)?.arg(CYTHON_TESTS))
}

fn pytest<'a>(cx: &Context<'a>, interpreter: &Interpreter, pins: &Pins) -> Result<Cmd<'a>> {
    cx.with_servers(python(cx, interpreter, pins)?.args(["-m", "pytest"]))
}

fn python<'a>(cx: &Context<'a>, interpreter: &Interpreter, pins: &Pins) -> Result<Cmd<'a>> {
    let environment = Environment::with_wheel(cx.workspace, interpreter, pins)?;
    Ok(environment.program("python").env(super::NOT_RUN, cx.not_run.path()))
}
