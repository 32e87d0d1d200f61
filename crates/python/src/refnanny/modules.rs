//! Which extension modules have had a call checked. A call names its C file, in a string that lies
//! in its module's library.

#![expect(unsafe_code, reason = "it reads C strings, and asks the dynamic linker")]

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::children::{self, Kind};
use crate::lock;

/// Strings that were seen lately, by their addresses. Python never unloads an extension.
static SEEN: [AtomicPtr<c_char>; 1024] = [const { AtomicPtr::new(ptr::null_mut()) }; 1024];
static KNOWN: Mutex<(BTreeSet<usize>, BTreeSet<String>)> =
    Mutex::new((BTreeSet::new(), BTreeSet::new()));

#[inline(always)]
pub(super) fn note(file: *const c_char) {
    let seen = &SEEN[(file.addr() ^ file.addr() >> 12) % SEEN.len()];
    if seen.load(Relaxed).cast_const() != file {
        note_slowly(file, seen);
    }
}

#[cold]
#[inline(never)]
fn note_slowly(file: *const c_char, seen: &AtomicPtr<c_char>) {
    seen.store(file.cast_mut(), Relaxed);
    if !file.is_null() && lock(&KNOWN).0.insert(file.addr()) {
        // SAFETY: Generated code passes a valid string, and so does the linker.
        let name = unsafe { CStr::from_ptr(library_of(file).unwrap_or(file)) }.to_string_lossy();
        if lock(&KNOWN).1.insert(name.to_string()) {
            children::append(Kind::Module, &name);
        }
    }
}

pub(super) fn names() -> BTreeSet<String> {
    lock(&KNOWN).1.clone()
}

#[cfg(unix)]
fn library_of(file: *const c_char) -> Option<*const c_char> {
    // SAFETY: All zeros is a valid `Dl_info`, and any address may be asked about.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(file.cast(), &mut info) != 0 && !info.dli_fname.is_null();
        is_known.then_some(info.dli_fname)
    }
}

/// The C file's name stands for its module.
#[cfg(not(unix))]
fn library_of(_: *const c_char) -> Option<*const c_char> {
    None
}
