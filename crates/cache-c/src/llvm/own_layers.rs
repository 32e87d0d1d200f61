//! Parts of the adapter for a host that compiles by itself, as `jitkit/object_cache.hpp` does.

use std::ffi::{c_char, c_void};

use jitkit_cache_llvm::{assembly_refusal, build_fingerprint};

use crate::boundary::{bytes, exclusive, guard};
use crate::{Error, Inputs};

/// Adds the build of the LLVM that has code or data at `address`.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_inputs_add_llvm_build(
    inputs: *mut Inputs,
    address: *const c_void,
) -> *mut Error {
    guard("jitkit_inputs_add_llvm_build", || {
        // SAFETY: The caller passes a null or valid pointer.
        let inputs = unsafe { exclusive("inputs", inputs)? };
        inputs.0.push(("llvm_build".into(), build_fingerprint(address).into()));
        Ok(())
    })
}

/// Why a module with this inline assembly cannot be cached, or NULL. The text is static.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_llvm_assembly_refusal(
    assembly: *const c_char,
    size: usize,
) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    let assembly = unsafe { bytes("assembly", assembly.cast(), size) }.unwrap_or_default();
    assembly_refusal(assembly).map_or(std::ptr::null(), |reason| reason.as_ptr())
}
