//! The `jitkit` binary. The wheel calls the same [`jitkit_cli::run`].

#![forbid(unsafe_code)]

use std::process::ExitCode;

fn main() -> ExitCode {
    jitkit_cli::run(std::env::args_os()).into()
}
