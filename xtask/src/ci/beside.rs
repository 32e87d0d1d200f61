//! Runs some steps in a second process, while this one runs the rest.
//!
//! Cargo, pip and most tests each leave a core idle at times. A process, unlike a thread, can have
//! its output kept apart.

use std::env;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::steps::Step;
use super::summary::Summary;
use crate::workspace::Workspace;

pub(super) struct Beside {
    child: Child,
    log: File,
    summary: NamedTempFile,
}

impl Beside {
    pub(super) fn start(
        workspace: &Workspace,
        python: Option<&Path>,
        steps: &[&Step],
    ) -> Result<Self> {
        let path = workspace.sh.create_dir(&workspace.target)?.join("ci-python.log");
        let log = File::options().read(true).write(true).create(true).truncate(true).open(&path);
        let log = log.with_context(|| format!("cannot write {}", path.display()))?;
        let summary = NamedTempFile::new().context("cannot make a temporary file")?;

        let mut command = Command::new(env::current_exe()?);
        command.arg("ci").args(steps.iter().map(|step| step.name));
        command.arg("--summary-to").arg(summary.path());
        if let Some(python) = python {
            command.arg("--python").arg(python);
        }
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let child = command.spawn().context("cannot start the Python steps")?;
        eprintln!("The Python steps run beside the others, and write to {}.", path.display());
        Ok(Self { child, log, summary })
    }

    /// Waits for the steps, and prints what they have printed.
    pub(super) fn finish(self) -> Summary {
        self.wait().unwrap_or_else(|error| {
            let mut summary = Summary::new(false);
            summary.add_step("the Python steps", Err(error), Duration::ZERO);
            summary
        })
    }

    fn wait(mut self) -> Result<Summary> {
        eprintln!("\nWaiting for the Python steps.");
        let status = self.child.wait()?;
        self.log.rewind()?;
        io::copy(&mut self.log, &mut io::stderr())?;
        ensure!(status.success(), "their process ended with {status}");
        Ok(serde_json::from_slice(&fs::read(&self.summary)?)?)
    }
}
