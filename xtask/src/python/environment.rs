//! Virtual environments, each with the packages of one lock file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::Cmd;

use super::interpreter::Interpreter;
use super::uv::{lock_file, uv};
use crate::tool::Unavailable;
use crate::workspace::Workspace;

pub(crate) struct Environment<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
}

impl<'a> Environment<'a> {
    /// That of a dependency group, kept between runs and brought up to date.
    pub(crate) fn of(workspace: &'a Workspace, python: &Interpreter, group: &str) -> Result<Self> {
        let environment = Self::at(workspace, python, python.folder(workspace).join(group))?;
        let unavailable = || Unavailable(format!("cannot install `{group}`: check the network"));
        environment.pip("sync")?.arg(lock_file(group)).run().with_context(unavailable)?;
        // Tests start thousands of processes. The packages' own tests are half of their code, and a
        // file that does not compile is of no concern until it is imported.
        let compile = ["-Wignore", "-m", "compileall", "-qq", "-j0", "-x", r"[/\\]tests[/\\]"];
        let _ = environment.program("python").args(compile).arg(&environment.folder).run();
        Ok(environment)
    }

    /// The one in `folder`, which is made if it is not there.
    pub(crate) fn at(
        workspace: &'a Workspace,
        python: &Interpreter,
        folder: PathBuf,
    ) -> Result<Self> {
        let venv = uv(workspace)?.args(["venv", "--allow-existing", "--no-project", "--python"]);
        venv.arg(&python.executable).arg(&folder).run()?;
        Ok(Self { workspace, folder })
    }

    pub(crate) fn with(self, wheel: &Path) -> Result<Self> {
        self.pip("install")?.args(["--reinstall", "--no-deps", "--no-cache"]).arg(wheel).run()?;
        let package =
            "import compileall, jitkit; compileall.compile_dir(*jitkit.__path__, quiet=1)";
        self.program("python").args(["-c", package]).quiet().run()?;
        Ok(self)
    }

    /// One of the environment's programs, such as `python` or `ruff`.
    pub(crate) fn program(&self, name: &str) -> Cmd<'a> {
        self.workspace.command(self.path(name))
    }

    /// Where that program is.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(name)
    }

    /// `uv pip SUBCOMMAND`, on this environment.
    pub(crate) fn pip(&self, subcommand: &str) -> Result<Cmd<'a>> {
        Ok(uv(self.workspace)?.args(["pip", subcommand, "--python"]).arg(&self.folder))
    }
}
