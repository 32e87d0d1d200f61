//! Our parsers on the fuzzer's seeds and findings, and on input past their limits.

#[cfg(target_os = "linux")]
mod limits;
mod targets;

use std::env;
use std::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_jitkit-test-parsers");

/// `program`, with the targets' key and none of the user's settings.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|it| it.0.to_string_lossy().starts_with("JITKIT_")) {
        command.env_remove(name);
    }
    command.env("JITKIT_CACHE_KEY_FILE", concat!(env!("CARGO_MANIFEST_DIR"), "/keys.txt"));
    command
}
