//! Tells a machine that lacks a tool from a check that failed.

use std::fmt;

use anyhow::Result;
use xshell::{Cmd, Shell};

/// Something this machine lacks, and how to get it.
///
/// `ci` lists a step as "not run" when its error is this, or has this as context.
#[derive(Debug)]
pub(crate) struct Unavailable(pub(crate) String);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Whether `program --version` succeeds. Finding the file would not do: rustup puts a proxy on the
/// `PATH` for components that are not installed.
pub(crate) fn works(program: Cmd<'_>) -> bool {
    program.arg("--version").quiet().ignore_stdout().ignore_stderr().run().is_ok()
}

/// Fails with [`Unavailable`] unless the program [`works`].
pub(crate) fn require(program: Cmd<'_>, remedy: &str) -> Result<()> {
    let missing = Unavailable(format!("`{program}` is missing: {remedy}"));
    if works(program) { Ok(()) } else { Err(missing.into()) }
}

/// Fails with [`Unavailable`] unless there is a C compiler.
pub(crate) fn require_cc(sh: &Shell) -> Result<()> {
    require(sh.cmd("cc"), "install a C compiler")
}
