//! The cache as users meet it: through settings, in real processes, under real trouble.

#[cfg(target_os = "linux")]
mod containers;
mod damage;
#[cfg(target_os = "linux")]
mod disks;
mod plug_in;
mod processes;
mod remotes;
mod settings;

use std::io::Read;
use std::process::Child;

use jitkit_tests::Sandbox;

const TOYC: &str = env!("CARGO_BIN_EXE_toyc");

fn sandbox() -> Sandbox {
    Sandbox::new(TOYC)
}

/// Reads a child's output up to the end of `line`, and no further.
fn read_through(child: &mut Child, line: &str) {
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(format!("{line}\n").as_bytes()) {
        child.stdout.as_mut().unwrap().read_exact(&mut byte).expect(line);
        seen.extend(byte);
    }
}
