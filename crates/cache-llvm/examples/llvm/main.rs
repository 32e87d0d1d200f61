//! Runs the `main` of an LLVM module under LLJIT, with its object from the cache.
//!
//! ```sh
//! cargo run --release -p jitkit-cache-llvm --example llvm -- FILE.bc [ARGUMENT...]
//! ```
//!
//! `LIBLLVM` names LLVM's shared library. By default it is the newest that is installed.

#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod run;

use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    let Err(error) = run::run();
    #[cfg(not(target_os = "linux"))]
    let error = "the LLVM adapter needs Linux";
    eprintln!("llvm: {error}");
    ExitCode::FAILURE
}
