//! Runs the `main` of an LLVM module under LLJIT, with its object from the cache.
//!
//! ```sh
//! cargo run --release -p jitkit-cache-llvm --example llvm -- FILE.bc [ARGUMENT...]
//! ```
//!
//! `LIBLLVM` names LLVM's shared library. By default it is the newest that is installed.

// Rust's own entry point changes how signals are handled, and aborts on a C++ exception that nobody
// catches, and on `pthread_exit`.
#![cfg_attr(not(test), no_main)]

#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod run;

use std::ffi::c_int;

#[cfg_attr(not(test), expect(unsafe_code, reason = "it is the C library's entry point"))]
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C-unwind" fn main() -> c_int {
    #[cfg(target_os = "linux")]
    let Err(error) = run::run();
    #[cfg(not(target_os = "linux"))]
    let error = "the LLVM adapter needs Linux";
    eprintln!("llvm: {error}");
    1
}
