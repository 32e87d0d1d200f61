//! Builds or checks packages for a platform.
//!
//! One cargo command serves a whole column. Cargo resolves features per selection, so a command for
//! each package would build the dependencies that they share again and again.

use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{Artifact, Message, MetadataCommand};
use xshell::{Cmd, cmd};

use super::member::{CORE, Member};
use super::platform::{Platform, Toolchain, Way};
use super::sysroot;
use crate::tool;
use crate::workspace::Workspace;

/// The packages whose build scripts need a C compiler for the target.
const COMPILE_C: [&str; 2] = ["ring", "zstd-sys"];

pub(super) struct Compiler<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) toolchain: &'a Toolchain,
    pub(super) platform: &'a Platform,
}

/// The programs that a build has made.
pub(super) struct Programs(Vec<Artifact>);

impl Programs {
    fn built_by(cargo: Cmd<'_>) -> Result<Self> {
        let messages = cargo.arg("--message-format=json-render-diagnostics").read()?;
        let artifact = |message| match message {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
            _ => None,
        };
        Ok(Self(Message::parse_stream(messages.as_bytes()).filter_map(artifact).collect()))
    }

    pub(super) fn tests_of(&self, member: &Member) -> impl Iterator<Item = &Path> {
        let is_its = |it: &&Artifact| it.profile.test && it.manifest_path == member.manifest_path;
        self.0.iter().filter(is_its).filter_map(executable)
    }

    pub(super) fn binary(&self, name: &str) -> Result<&Path> {
        let mut found = self.0.iter().filter(|it| !it.profile.test && it.target.name == name);
        found.find_map(executable).with_context(|| format!("cargo has built no {name}"))
    }
}

fn executable(artifact: &Artifact) -> Option<&Path> {
    Some(artifact.executable.as_ref()?.as_std_path())
}

impl Compiler<'_> {
    /// Builds the tests of `members`, or with `None` just what `cargo xtask ci tests` builds.
    pub(super) fn build_tests(&self, members: Option<&[&Member]>) -> Result<Programs> {
        let mut cargo = self.for_target(self.workspace.cargo("test"))?;
        if self.platform.way == Way::Qemu {
            let (triple, linker) = (&self.platform.triple, super::runner::gcc(self.platform));
            cargo = cargo.arg(format!("--config=target.{triple}.linker='{linker}'"));
        }
        let cargo = match members {
            Some(members) => cargo.args(packages(members)),
            None => cargo.arg("--workspace"),
        };
        let cargo = cargo.args(["--all-features", "--tests", "--no-run"]);
        Programs::built_by(cargo).context("the tests do not build")
    }

    /// Builds the binaries of `member`.
    pub(super) fn build(&self, member: &Member) -> Result<Programs> {
        let cargo = self.for_target(self.workspace.cargo("build"))?.args(packages(&[member]));
        Programs::built_by(cargo).context("it does not build")
    }

    /// Runs clippy on the Rust of `members`, with no C compiler and no linker for the platform.
    pub(super) fn check(&self, members: &[&Member]) -> Result<()> {
        let mut clippy = self.for_target(clippy(self.workspace)?)?.args(packages(members));
        clippy = clippy.args(["--package", CORE, "--all-features", "--features=blake3/pure"]);
        // proptest wants the system's random numbers, and wasm32 has no system.
        if !self.platform.is_wasm() {
            // Cargo skips a build script whose output the configuration gives.
            let triple = &self.platform.triple;
            let skip = |name| format!("--config=target.{triple}.{name}.rustc-link-lib=[]");
            clippy = clippy.arg("--all-targets").args(self.c_libraries()?.into_iter().map(skip));
        }
        deny_warnings(clippy).context("clippy finds fault")
    }

    fn for_target<'a>(&self, cargo: Cmd<'a>) -> Result<Cmd<'a>> {
        if self.platform.way == Way::Native {
            return Ok(cargo);
        }
        let cargo = cargo.args(["--target", &self.platform.triple]);
        Ok(match sysroot::provision(self.workspace, self.toolchain, self.platform)? {
            // Given `--target`, cargo keeps these flags from build scripts and macros.
            Some(it) => cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", it.display())),
            None => cargo,
        })
    }

    /// The `links` names of [`COMPILE_C`]. ring's changes with each of its releases.
    fn c_libraries(&self) -> Result<Vec<String>> {
        let metadata = self.workspace.cargo("metadata").args(["--format-version=1"]);
        let json = metadata.args(["--filter-platform", &self.platform.triple]).read()?;
        let packages = MetadataCommand::parse(json)?.packages;
        let packages = packages.into_iter().filter(|it| COMPILE_C.contains(&it.name.as_str()));
        Ok(packages.filter_map(|package| package.links).collect())
    }
}

/// Checks use clippy, since nothing else would ever lint what lies behind a `cfg`.
fn clippy(workspace: &Workspace) -> Result<Cmd<'_>> {
    tool::require(cmd!(workspace.sh, "cargo clippy"), "run `rustup component add clippy`")?;
    Ok(workspace.cargo("clippy").arg("--keep-going"))
}

pub(super) fn deny_warnings(cargo: Cmd<'_>) -> Result<()> {
    Ok(cargo.args(["--", "-D", "warnings"]).run()?)
}

fn packages<'a>(members: &[&'a Member]) -> impl Iterator<Item = &'a str> {
    members.iter().flat_map(|member| ["--package", &member.name])
}
