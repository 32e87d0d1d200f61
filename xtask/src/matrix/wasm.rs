//! Runs a program on wasm32, where a call to the clock or to a thread compiles and then panics.

use anyhow::{Context, Result};

use super::compile::Compiler;
use super::deadline;
use super::member::Member;
use super::table::Outcome;
use crate::tool;

/// A panic is a trap, which ends node with an error too.
const SCRIPT: &str = "const bytes = require('fs').readFileSync(process.argv[1]);
    process.exit(new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.main(0, 0));";

pub(super) fn run(compiler: &Compiler<'_>, member: &Member) -> Result<Outcome> {
    let node = || compiler.workspace.command("node");
    tool::require(node(), "install Node.js")?;
    let programs = compiler.build(member)?;
    let node = node().args(["--eval", SCRIPT]).arg(programs.binary(&member.name)?);
    deadline::run(&mut node.into(), deadline::PROGRAM).context("it fails under node")?;
    Ok(Outcome::Ran { count: 1, skipped: Vec::new() })
}
