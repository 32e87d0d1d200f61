//! What the LLVM tests and benchmarks share: the installed LLVMs, and real programs as bitcode.

#![cfg(target_os = "linux")]

#[cfg(doctest)]
#[doc = include_str!("../../../docs/llvm.md")]
mod page {}

mod process;
mod real_programs;
mod toolchain;

pub use process::{isolated, succeed};
pub use real_programs::RealProgram;
pub use toolchain::{NEWEST, OLDEST, Toolchain, USUAL};
