//! What a step is given.

use std::path::Path;

use anyhow::Result;
use tempfile::NamedTempFile;
use xshell::Cmd;

use crate::python::Interpreter;
use crate::servers;
use crate::workspace::Workspace;

pub(super) struct Context<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) python: Option<&'a Path>,
    pub(super) runtests: Option<&'a Path>,
    /// Where tests that lack a tool or a server append a line `name: reason`.
    pub(super) not_run: NamedTempFile,
}

impl Context<'_> {
    /// A cargo command on the whole workspace. Cargo resolves features per selection, so steps
    /// that selected differently would each build wasmtime anew.
    pub(super) fn cargo(&self, subcommand: &str) -> Cmd<'_> {
        self.workspace.cargo(subcommand).args(["--workspace", "--all-features"])
    }

    /// `command`, with the servers that tests start on its `PATH`, and told of [`Self::not_run`].
    pub(super) fn for_tests<'a>(&self, command: Cmd<'a>) -> Result<Cmd<'a>> {
        let command = command.env("JITKIT_TEST_NOT_RUN", self.not_run.path());
        Ok(command.env("PATH", servers::provision(self.workspace)?))
    }

    pub(super) fn interpreter(&self) -> Result<Interpreter> {
        Interpreter::find(self.workspace, self.python)
    }
}
