//! Disposing of what LLVM hands over.

use std::ffi::CStr;
use std::ops::Deref;
use std::slice;

use crate::api::{Api, Message, Ref};

/// A handle that is disposed of when it is dropped.
pub(crate) struct Owned {
    pub(crate) raw: Ref,
    dispose: unsafe extern "C" fn(Ref),
}

impl Owned {
    /// # Safety
    ///
    /// `dispose` is the right function for `raw`, and nobody else calls it.
    pub(crate) unsafe fn new(raw: Ref, dispose: unsafe extern "C" fn(Ref)) -> Self {
        Self { raw, dispose }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new` demands it.
        unsafe { (self.dispose)(self.raw) }
    }
}

/// An `LLVMMemoryBufferRef`.
pub(crate) struct Buffer<'a> {
    api: &'a Api,
    pub(super) handle: Owned,
}

impl<'a> Buffer<'a> {
    /// # Safety
    ///
    /// `raw` is a buffer that nobody else owns.
    pub(crate) unsafe fn new(api: &'a Api, raw: Ref) -> Self {
        // SAFETY: The caller hands it over.
        Self { api, handle: unsafe { Owned::new(raw, api.LLVMDisposeMemoryBuffer) } }
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let (api, raw) = (self.api, self.handle.raw);
        // SAFETY: A buffer never changes, and lives as long as `self`.
        unsafe {
            slice::from_raw_parts((api.LLVMGetBufferStart)(raw), (api.LLVMGetBufferSize)(raw))
        }
    }
}

impl Api {
    /// # Safety
    ///
    /// `message` is null, or is the caller's to pass to `LLVMDisposeMessage`.
    pub(crate) unsafe fn take_message(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: It is copied before it is freed.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().trim_end().into();
            (self.LLVMDisposeMessage)(message);
            text
        }
    }

    /// # Safety
    ///
    /// `error` is an `LLVMErrorRef` that the caller owns. Null means success.
    pub(crate) unsafe fn check(&self, error: Ref) -> Result<(), String> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: Taking the message consumes the error. It is copied before it is freed.
        unsafe {
            let message = (self.LLVMGetErrorMessage)(error);
            let text = CStr::from_ptr(message).to_string_lossy().trim_end().into();
            (self.LLVMDisposeErrorMessage)(message);
            Err(text)
        }
    }
}

/// A copy of the bytes that `get` points to, and whose length it writes.
///
/// # Safety
///
/// `get` may be called with `owner`.
pub(super) unsafe fn copy_bytes(
    get: unsafe extern "C" fn(Ref, *mut usize) -> *const u8,
    owner: Ref,
) -> Vec<u8> {
    let mut len = 0;
    // SAFETY: The caller vouches for the call. Only an empty text may be null.
    unsafe {
        let start = get(owner, &raw mut len);
        if len == 0 { Vec::new() } else { slice::from_raw_parts(start, len).into() }
    }
}
