//! Where the workspace is, and how cargo and other programs are run in it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{MetadataCommand, Package};
use xshell::{Cmd, Shell};

pub(crate) struct Workspace {
    /// A shell whose current folder is the workspace's root.
    pub(crate) sh: Shell,
    /// Cargo's target folder. Whatever xtask provisions goes under it.
    pub(crate) target: PathBuf,
    pub(crate) members: Vec<Package>,
    pyo3_config: PathBuf,
}

impl Workspace {
    /// Asks cargo, which knows about `CARGO_TARGET_DIR` and `build.target-dir`.
    pub(crate) fn locate() -> Result<Self> {
        let (sh, metadata) = (Shell::new()?, MetadataCommand::new().no_deps().exec()?);
        let pyo3_config = metadata.workspace_root.join("xtask/pyo3-config.txt").into();
        sh.change_dir(metadata.workspace_root);
        // A relative `CARGO_TARGET_DIR` would mean another folder, now that we have moved.
        sh.set_var("CARGO_TARGET_DIR", &metadata.target_directory);
        let (target, members) = (metadata.target_directory.into(), metadata.packages);
        Ok(Self { sh, target, members, pyo3_config })
    }

    /// The folders in `crates/` that hold a library for others to use.
    pub(crate) fn libraries(&self) -> Result<Vec<String>> {
        let folders = self.sh.read_dir("crates")?.into_iter().filter(|it| it.is_dir());
        let names = folders.filter_map(|it| Some(it.file_name()?.to_str()?.to_owned()));
        Ok(names.filter(|name| name != "cli" && name != "python").collect())
    }

    /// The target folder for builds of one crate, whose features differ from the workspace's.
    pub(crate) fn alone_target(&self) -> PathBuf {
        self.target.join("alone")
    }

    /// The target folder for wheels, whose PyO3 setup would spoil the workspace's own build. All
    /// Pythons share it, since only PyO3 differs between them.
    pub(crate) fn wheel_target(&self) -> PathBuf {
        self.target.join("python/cargo")
    }

    /// A program, without the caller's settings: a `JITKIT_CACHE=off` or a `PYTHONPATH` in their
    /// profile must not change a result, and their remote cache must not get our entries.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Cmd<'_> {
        const PREFIXES: [&str; 5] = ["JITKIT_", "NUMBA_", "PYO3_", "PYTEST_", "PYTHON"];
        env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| PREFIXES.iter().any(|it| name.to_string_lossy().starts_with(it)))
            .fold(self.sh.cmd(program), Cmd::env_remove)
    }

    /// `cargo SUBCOMMAND --locked`. PyO3 is told of the oldest Python that we support instead of
    /// looking for one, so the Rust checks need neither an interpreter nor its library.
    pub(crate) fn cargo(&self, subcommand: &str) -> Cmd<'_> {
        self.command("cargo")
            .args([subcommand, "--locked"])
            .env("PYO3_CONFIG_FILE", &self.pyo3_config)
    }
}
