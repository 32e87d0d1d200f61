//! Errors, as handles.

use std::ffi::{CString, c_char};

use crate::boundary::free;

/// A wrong argument or setting, or a failure of LLVM. Trouble in the cache is never an error.
#[derive(Debug)]
pub struct Error(pub(crate) CString);

/// What went wrong. The text lives as long as the error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_error_message(error: *const Error) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { error.as_ref() }.map_or(c"no error", |error| &error.0).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_error_free(error: *mut Error) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(error) }
}
