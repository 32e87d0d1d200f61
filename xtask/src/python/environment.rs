//! Virtual environments, kept between runs for as long as their pins and interpreter stay the same.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::Cmd;

use super::pins::Pins;
use super::{Interpreter, wheel};
use crate::tool::Unavailable;
use crate::workspace::Workspace;

pub(crate) struct Environment<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
}

impl<'a> Environment<'a> {
    /// The environment that `pins` describes: the one of an earlier run, if it still fits.
    pub(crate) fn provision(
        workspace: &'a Workspace,
        interpreter: &Interpreter,
        pins: &Pins,
    ) -> Result<Self> {
        let Pins { name, groups } = *pins;
        let folder = interpreter.folder(workspace).join(name);
        let packages = groups.concat();
        // The folder is part of it because an environment does not survive a move.
        let Interpreter { executable, version, .. } = interpreter;
        let origin = format!("{folder:?}\n{executable:?}\n{version}\n{}\n", packages.join("\n"));
        let origin_file = folder.join("origin");
        if workspace.sh.read_file(&origin_file).is_ok_and(|found| found == origin) {
            return Ok(Self { workspace, folder });
        }

        let environment = Self::empty(workspace, interpreter, &folder)?;
        environment.pip_install().args(packages).run().with_context(|| {
            Unavailable(format!("pip cannot fill the environment `{name}`: check the network"))
        })?;
        environment.compile_bytecode();
        // Last, so that an interrupted install is started again.
        workspace.sh.write_file(origin_file, origin)?;
        Ok(environment)
    }

    /// The same, with an unoptimized wheel of the work tree as it is now.
    pub(crate) fn with_wheel(
        workspace: &'a Workspace,
        interpreter: &Interpreter,
        pins: &Pins,
    ) -> Result<Self> {
        Self::provision(workspace, interpreter, pins)?.with(&wheel::build(
            workspace,
            interpreter,
            "dev",
        )?)
    }

    /// The same, with an optimized one.
    pub(crate) fn with_release_wheel(
        workspace: &'a Workspace,
        interpreter: &Interpreter,
        pins: &Pins,
    ) -> Result<Self> {
        let wheel = wheel::build(workspace, interpreter, "release")?;
        Self::provision(workspace, interpreter, pins)?.with(&wheel)
    }

    fn with(self, wheel: &Path) -> Result<Self> {
        self.pip_install()
            .args(["--compile", "--force-reinstall", "--no-deps"])
            .arg(wheel)
            .run()?;
        Ok(self)
    }

    /// What pip would do, but on every core and without the packages' own tests, which are half of
    /// their code. A file that does not compile is of no concern until it is imported.
    fn compile_bytecode(&self) {
        let compile = ["-Wignore", "-m", "compileall", "-qq", "-j0", "-x", r"[/\\]tests[/\\]"];
        let _ = self.program("python").args(compile).arg(&self.folder).run();
    }

    /// A new environment with nothing but pip, in place of whatever was in `folder`.
    pub(crate) fn empty(
        workspace: &'a Workspace,
        interpreter: &Interpreter,
        folder: &Path,
    ) -> Result<Self> {
        workspace.sh.remove_path(folder)?;
        workspace.command(&interpreter.executable).args(["-m", "venv"]).arg(folder).run()?;
        Ok(Self { workspace, folder: folder.to_owned() })
    }

    /// One of the environment's programs, such as `python` or `ruff`.
    pub(crate) fn program(&self, name: &str) -> Cmd<'a> {
        self.workspace.command(self.path(name))
    }

    /// Where that program is.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(name)
    }

    /// The names of the packages that it has, other than those that every environment has.
    pub(crate) fn pip_list(&self) -> Result<Vec<String>> {
        let list = ["-m", "pip", "--disable-pip-version-check", "list", "--format=freeze"];
        let lines = self.program("python").args(list).read()?;
        let names = lines.lines().filter_map(|line| line.split("==").next());
        Ok(names.filter(|it| !["pip", "setuptools"].contains(it)).map(String::from).collect())
    }

    pub(crate) fn pip_install(&self) -> Cmd<'a> {
        self.pip("install").arg("--no-compile")
    }

    pub(crate) fn pip(&self, subcommand: &str) -> Cmd<'a> {
        self.program("python").args(["-m", "pip", "--disable-pip-version-check", subcommand, "-q"])
    }
}
