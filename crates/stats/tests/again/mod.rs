//! Running the present test again, in a process of its own.

use std::process::Command;
use std::{env, thread};

pub(crate) fn this_test() -> Command {
    // An emulator that does not follow an `exec` is named by `cargo xtask matrix`.
    let runner = env::var_os("JITKIT_TEST_RUNNER");
    let mut words = runner.into_iter().chain([env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--exact", thread::current().name().unwrap()]);
    command
}
