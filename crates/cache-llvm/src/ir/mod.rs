//! Owners for LLVM's handles, and ways to walk and extend a module.

#![expect(unsafe_code, reason = "it calls LLVM")]

mod builder;
mod diagnostics;
mod handles;
mod module;

pub(crate) use builder::Builder;
pub(crate) use handles::{Buffer, Owned};
pub(crate) use module::Module;
