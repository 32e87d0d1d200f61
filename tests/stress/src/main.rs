//! The harness behind `cargo xtask stress`. `docs/testing.md` says what it checks.
//!
//! It exits with 0 if the cache held, 1 if it did not, and 3 if this machine lacks something.

use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    jitkit_stress::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("it needs Linux");
    ExitCode::from(3)
}
