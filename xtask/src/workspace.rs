//! Where the workspace is, and how cargo is run in it.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

pub(crate) struct Workspace {
    /// A shell whose current folder is the workspace's root.
    pub(crate) sh: Shell,
    /// Cargo's target folder. Whatever xtask provisions goes under it.
    pub(crate) target: PathBuf,
}

impl Workspace {
    /// Asks cargo, which knows about `CARGO_TARGET_DIR` and `build.target-dir`.
    pub(crate) fn locate() -> Result<Self> {
        #[derive(Deserialize)]
        struct Folders {
            workspace_root: PathBuf,
            target_directory: PathBuf,
        }

        let sh = Shell::new()?;
        let json = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
        let folders: Folders =
            serde_json::from_str(&json).context("cannot parse the output of `cargo metadata`")?;
        sh.change_dir(folders.workspace_root);
        // A relative `CARGO_TARGET_DIR` would mean another folder, now that we have moved.
        sh.set_var("CARGO_TARGET_DIR", &folders.target_directory);
        Ok(Self { sh, target: folders.target_directory })
    }

    /// `cargo SUBCOMMAND --locked`, without the caller's jitkit settings: a `JITKIT_CACHE=off` in
    /// their profile must not change a result, and their remote cache must not get our entries.
    pub(crate) fn cargo(&self, subcommand: &str) -> Cmd<'_> {
        env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| name.as_encoded_bytes().starts_with(b"JITKIT_"))
            .fold(cmd!(self.sh, "cargo {subcommand} --locked"), Cmd::env_remove)
    }
}
