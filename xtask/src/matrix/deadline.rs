//! Runs a program that might hang.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

/// For some tens of megabytes. A network that drops packets would keep rustup far longer.
pub(super) const DOWNLOAD: Duration = Duration::from_secs(60);
/// Far more than any one program of ours needs, emulated and on a busy machine.
pub(super) const PROGRAM: Duration = Duration::from_secs(600);

/// Returns the program's standard output and error, interleaved; or prints them, if it fails.
pub(super) fn run(command: &mut Command, limit: Duration) -> Result<String> {
    // Wine's services inherit a program's output and outlive it, so a pipe would stay open.
    let log = NamedTempFile::new().context("cannot make a temporary file")?;
    command.stdin(Stdio::null()).stdout(log.as_file().try_clone()?);
    let child = command.stderr(log.as_file().try_clone()?).spawn();
    let mut child = child.with_context(|| format!("cannot start {:?}", command.get_program()))?;

    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(20));
    }
    let status = child.try_wait()?;
    if status.is_none() {
        child.kill().and_then(|()| child.wait())?;
    }

    let output = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    if status.is_some_and(|status| status.success()) {
        return Ok(output);
    }
    eprintln!("{output}");
    match status {
        Some(status) => bail!("it ended with {status}"),
        None => bail!("it was killed after {} s", limit.as_secs()),
    }
}
