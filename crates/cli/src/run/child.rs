//! Running a command, and outliving it, so that there is a summary however it ends.

use std::io;
use std::process::Command;

/// Returns the exit status as a shell gives it: 128 and the number of a signal.
#[cfg(unix)]
pub(super) fn run(mut command: Command) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGCHLD, SIGINT, SIGQUIT])?;
    let mut child = command.spawn()?;
    // Only now, so that the command inherits what `nohup` has set.
    [SIGHUP, SIGTERM].into_iter().try_for_each(|signal| signals.add_signal(signal))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(
                status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
            );
        }
        // A terminal sends SIGINT and SIGQUIT to the command itself, so only these are passed on.
        let passed_on = signals.wait().filter(|signal| [SIGHUP, SIGTERM].contains(signal));
        for signal in passed_on.filter_map(Signal::from_named_raw) {
            kill_process(Pid::from_child(&child), signal)?;
        }
    }
}

/// Returns the exit status, or 1 for one that is no byte.
#[cfg(not(unix))]
pub(super) fn run(mut command: Command) -> io::Result<u8> {
    Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}
