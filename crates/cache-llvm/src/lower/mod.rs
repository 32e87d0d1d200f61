//! Rewriting what LLJIT does for a module, and does not do for an object file.
//!
//! It comes after the optimizer, which should see the module as it was written.

#![expect(unsafe_code, reason = "it edits a module through LLVM's C API")]

pub(crate) mod constructors;
pub(crate) mod sections;
pub(crate) mod thread_locals;
