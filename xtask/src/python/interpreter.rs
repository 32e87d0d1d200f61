//! Finds a Python that the wheel supports, or installs a particular one.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::conda_forge;
use crate::tool::{self, Unavailable};
use crate::workspace::Workspace;

const CANDIDATES: &[&str] =
    &["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];

/// Fails on a Python that is too old.
const DESCRIBE: &str = r#"
import json, sys
assert sys.version_info >= (3, 11)
tag = sys.implementation.cache_tag + getattr(sys, "abiflags", "")
facts = {"executable": sys._base_executable, "minor": sys.version_info.minor}
print(json.dumps(facts | {"tag": tag}))
"#;

#[derive(Deserialize)]
pub(crate) struct Interpreter {
    /// The program itself, behind any shim or active environment.
    pub(crate) executable: PathBuf,
    /// The 11 of 3.11.
    pub(crate) minor: u32,
    /// Such as `cpython-311`.
    tag: String,
}

impl Interpreter {
    /// The program `chosen`, or else the first usable Python on the `PATH`.
    pub(crate) fn find(workspace: &Workspace, chosen: Option<&Path>) -> Result<Self> {
        const USABLE: &str = "Python 3.11 or later";
        match chosen {
            Some(program) => Self::describe(workspace, program.as_ref())
                .with_context(|| format!("{} is not {USABLE}", program.display())),
            None => CANDIDATES
                .iter()
                .find_map(|program| Self::describe(workspace, program.as_ref()))
                .context(Unavailable(format!("needs {USABLE}: install it, or pass --python"))),
        }
    }

    /// The Python of conda-forge's `package`, which is installed under the target folder.
    pub(crate) fn from_conda_forge(workspace: &Workspace, package: &str) -> Result<Self> {
        let prefix = workspace.target.join("tools").join(package.replace(['=', '*'], "-"));
        let program = prefix.join("bin").join("python");
        if let Some(installed) = Self::describe(workspace, program.as_ref()) {
            return Ok(installed);
        }
        tool::require(workspace.sh.cmd("micromamba"), &format!("install it, for {package}"))?;
        conda_forge::install(&workspace.sh, package, &prefix)
            .with_context(|| Unavailable(format!("cannot install {package}: check the network")))?;
        Self::find(workspace, Some(&program))
    }

    fn describe(workspace: &Workspace, program: &OsStr) -> Option<Self> {
        let command = workspace.command(program).args(["-I", "-c", DESCRIBE]);
        serde_json::from_str(&command.ignore_stderr().read().ok()?).ok()
    }

    /// Where everything that is made for this Python goes, so that versions can take turns.
    pub(crate) fn folder(&self, workspace: &Workspace) -> PathBuf {
        workspace.target.join("python").join(&self.tag)
    }
}
