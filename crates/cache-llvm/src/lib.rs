//! A compile cache for JITs on LLVM 14 and later, on Linux.
//!
//! One call takes a module, and gives its object file: loaded, or else optimized and compiled. The
//! crate needs no LLVM to build. It calls the C API of the LLVM that the host has loaded.
//!
//! ```no_run
//! # #[cfg(target_os = "linux")]
//! # fn run(module: *mut std::ffi::c_void, jit: *mut std::ffi::c_void) -> Result<(), Box<dyn std::error::Error>> {
//! use jitkit_cache_llvm::{Compiler, Llvm, Machine};
//!
//! let llvm = Llvm::in_process()?;
//! let compiler = Compiler::new(&jitkit_cache::open()?, &llvm, Machine::host(&llvm), "default<O2>");
//! // SAFETY: `module` is an `LLVMModuleRef` that no other thread uses.
//! let object = unsafe { compiler.compile("query", module)? };
//! // SAFETY: `jit` is an `LLVMOrcLLJITRef` that outlives `running`.
//! let running = unsafe { object.add_to(jit)?.start()? };
//! # Ok(()) }
//! ```
//!
//! A hit runs machine code from the store, so the store must be as trusted as the program itself.

#![cfg(target_os = "linux")]

mod api;
mod build_id;
mod codegen;
mod compiler;
mod error;
mod ir;
mod library;
mod lower;
mod machine;
mod object;
mod refusal;

pub use build_id::build_fingerprint;
pub use compiler::{Compiler, Found, PendingModule};
pub use error::Error;
pub use jitkit_cache_core::{Origin, Store};
pub use library::Llvm;
pub use machine::{CodeModel, Level, Machine, Relocation};
pub use object::{Added, Object, Running};
pub use refusal::assembly_refusal;
