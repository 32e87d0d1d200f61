//! Starting a program of ours from a test that may be running in an emulator.

use std::env;
use std::path::Path;
use std::process::Command;

/// A command for `program`, which was built for the same platform as the test.
///
/// qemu does not follow an `exec`, so `cargo xtask matrix` names it in `JITKIT_TEST_RUNNER`.
pub fn runnable(program: impl AsRef<Path>) -> Command {
    let Some(runner) = env::var_os("JITKIT_TEST_RUNNER") else {
        return Command::new(program.as_ref());
    };
    let mut command = Command::new(runner);
    command.arg(program.as_ref());
    command
}
