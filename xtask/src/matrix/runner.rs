//! Starts a platform's programs on this machine.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::platform::{Platform, Way};
use super::wine::Wine;
use crate::workspace::Workspace;
use crate::{servers, tool};

pub(crate) struct Runner<'a> {
    workspace: &'a Workspace,
    emulator: Option<String>,
    variables: Vec<(&'static str, OsString)>,
    _wine: Option<Wine<'a>>,
}

impl<'a> Runner<'a> {
    /// Fails with [`tool::Unavailable`] if the machine cannot link or run `platform`'s programs.
    pub(crate) fn new(workspace: &'a Workspace, platform: &Platform) -> Result<Self> {
        let mut runner = Self { workspace, emulator: None, variables: Vec::new(), _wine: None };
        if platform.way == Way::Wine {
            let wine = Wine::start(workspace)?;
            runner.emulator = Some("wine".into());
            runner.variables.extend(wine.variables());
            runner._wine = Some(wine);
        }
        if platform.way == Way::Qemu {
            let (arch, gcc) = (platform.arch(), gcc(platform));
            let qemu = format!("qemu-{arch}");
            tool::require(workspace.sh.cmd(&qemu), "install qemu-user")?;
            tool::require(workspace.sh.cmd(&gcc), "install it, and the target's C library")?;
            runner.variables.extend([
                ("QEMU_LD_PREFIX", format!("/usr/{arch}-linux-gnu").into()),
                ("JITKIT_TEST_CC", gcc.into()),
                // qemu does not follow an `exec`, so tests must start their children through it.
                ("JITKIT_TEST_RUNNER", qemu.clone().into()),
            ]);
            runner.emulator = Some(qemu);
        }
        if !platform.is_windows() {
            runner.variables.push(("PATH", servers::provision(workspace)?));
        }
        Ok(runner)
    }

    pub(crate) fn command(&self, program: &Path) -> Command {
        let command = match &self.emulator {
            Some(emulator) => self.workspace.command(emulator).arg(program),
            None => self.workspace.command(program),
        };
        command.envs(self.variables.iter().cloned()).into()
    }
}

/// The C compiler for another Linux.
pub(crate) fn gcc(platform: &Platform) -> String {
    format!("{}-linux-gnu-gcc", platform.arch())
}
