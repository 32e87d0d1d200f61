//! Crossing from C: checking arguments, handing over handles, and stopping panics.
//!
//! Each `unsafe` function here demands what the crate's docs do: a pointer is null or valid.

use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

use crate::Error;

pub(crate) type Result<T> = std::result::Result<T, jitkit_cache::BoxError>;

/// Runs the body of the C function `name`. Its error, or its panic, becomes the result.
pub(crate) fn guard(name: &str, body: impl FnOnce() -> Result<()>) -> *mut Error {
    let cause = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return ptr::null_mut(),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let text = formatted.or(panic.downcast_ref::<&str>().copied());
            format!("a bug in jitkit: {}", text.unwrap_or("a panic"))
        }
    };
    Box::into_raw(Box::new(Error(c_text(&format!("{name}: {cause}")))))
}

/// Like [`guard`], for a function that makes a handle. `out` is null after a failure.
pub(crate) unsafe fn make<T>(
    name: &str,
    out: *mut *mut T,
    body: impl FnOnce() -> Result<T>,
) -> *mut Error {
    guard(name, || {
        if out.is_null() {
            return Err(is_null("out"));
        }
        // SAFETY: `out` is not null, and so is valid. It is only written, since C need not have
        // initialized it.
        unsafe {
            out.write(ptr::null_mut());
            out.write(Box::into_raw(Box::new(body()?)));
        }
        Ok(())
    })
}

/// Runs a body that has no way to report. A panic has printed its message already.
pub(crate) fn contain(body: impl FnOnce()) {
    drop(panic::catch_unwind(AssertUnwindSafe(body)));
}

pub(crate) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: A handle comes from `Box::into_raw`.
        contain(|| drop(unsafe { Box::from_raw(handle) }));
    }
}

pub(crate) unsafe fn shared<'a, T>(name: &str, handle: *const T) -> Result<&'a T> {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { handle.as_ref() }.ok_or_else(|| is_null(name))
}

pub(crate) unsafe fn exclusive<'a, T>(name: &str, handle: *mut T) -> Result<&'a mut T> {
    // SAFETY: The pointer is null or valid, and no other thread uses it.
    unsafe { handle.as_mut() }.ok_or_else(|| is_null(name))
}

pub(crate) unsafe fn c_str<'a>(name: &str, text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: It is null or ends in a zero.
    if text.is_null() { Err(is_null(name)) } else { Ok(unsafe { CStr::from_ptr(text) }) }
}

pub(crate) unsafe fn text<'a>(name: &str, text: *const c_char) -> Result<&'a str> {
    // SAFETY: The caller's promise is passed on.
    unsafe { c_str(name, text)? }.to_str().map_err(|_| format!("`{name}` is not UTF-8").into())
}

/// `start` may be null if `size` is zero.
pub(crate) unsafe fn bytes<'a>(name: &str, start: *const c_void, size: usize) -> Result<&'a [u8]> {
    match size {
        0 => Ok(&[]),
        _ if start.is_null() => Err(is_null(name)),
        _ if isize::try_from(size).is_err() => {
            Err(format!("the size of `{name}` is negative").into())
        }
        // SAFETY: The caller promises `size` readable bytes at `start`.
        _ => Ok(unsafe { slice::from_raw_parts(start.cast(), size) }),
    }
}

/// Lends bytes to C, or null for none. `size` may be null.
pub(crate) unsafe fn lend(bytes: Option<&[u8]>, size: *mut usize) -> *const c_void {
    if !size.is_null() {
        // SAFETY: The pointer is not null, and so is valid.
        unsafe { size.write(bytes.map_or(0, <[u8]>::len)) };
    }
    bytes.map_or(ptr::null(), |bytes| bytes.as_ptr().cast())
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

fn is_null(name: &str) -> jitkit_cache::BoxError {
    format!("`{name}` is NULL").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        // SAFETY: An error comes from `Box::into_raw`.
        let error = unsafe { Box::from_raw(guard("f", || panic!("no {}", "way"))) };
        assert_eq!(&*error.0, c"f: a bug in jitkit: no way");
    }
}
