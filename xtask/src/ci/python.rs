//! The steps that check Python code. Tests run against the installed wheel, as a user has it.

use anyhow::Result;
use xshell::Cmd;

use super::Context;
use crate::python::pins::{self, Pins};
use crate::python::{Environment, wheel};

pub(super) fn format(cx: &Context<'_>) -> Result<()> {
    Ok(tool(cx, "ruff")?.args(["format", "--check"]).run()?)
}

pub(super) fn lint(cx: &Context<'_>) -> Result<()> {
    Ok(tool(cx, "ruff")?.args(["check", "--output-format=concise"]).run()?)
}

pub(super) fn types(cx: &Context<'_>) -> Result<()> {
    Ok(tool(cx, "mypy")?.run()?)
}

pub(super) fn pytest(cx: &Context<'_>, pins: &Pins) -> Result<()> {
    Ok(with_wheel(cx, pins)?.args(["-m", "pytest", "--numprocesses=2"]).run()?)
}

pub(super) fn numba_suite(cx: &Context<'_>, pins: &Pins) -> Result<()> {
    Ok(with_wheel(cx, pins)?.arg("tests/hosts/numba_suite.py").env("JITKIT_NUMBA", "on").run()?)
}

fn tool<'a>(cx: &Context<'a>, name: &str) -> Result<Cmd<'a>> {
    Ok(Environment::provision(cx.workspace, &cx.interpreter()?, &pins::TOOLS)?.program(name))
}

/// `python`, with these packages and a wheel of the work tree as it is now.
fn with_wheel<'a>(cx: &Context<'a>, pins: &Pins) -> Result<Cmd<'a>> {
    let interpreter = cx.interpreter()?;
    let environment = Environment::provision(cx.workspace, &interpreter, pins)?;
    let wheel = wheel::build(cx.workspace, &interpreter)?;
    environment.pip_install().args(["--force-reinstall", "--no-deps"]).arg(wheel).run()?;
    Ok(environment.program("python").env(super::NOT_RUN, cx.not_run.path()))
}
