//! The name of a type, in a string that outlives the type. It is asked for at most acquisitions.

#![expect(unsafe_code, reason = "it reads type objects and C strings")]

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use pyo3::ffi;

use crate::lock;

/// The most names that are kept. A program can make classes without end.
const MAX_NAMES: usize = 100_000;

/// A direct-mapped cache of names, by the type's address. A hit is compared with the type's present
/// name, since addresses are reused.
static GUESSES: [AtomicPtr<c_char>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; 256];
static NAMES: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());

/// # Safety
///
/// `class` is a live type, and the thread is attached.
#[inline(always)]
pub(super) unsafe fn lasting_name(class: *mut ffi::PyTypeObject) -> *const c_char {
    // SAFETY: As promised.
    unsafe {
        static_name(class).unwrap_or_else(|| {
            copy_of((*class).tp_name, &GUESSES[(class.addr() >> 6) % GUESSES.len()])
        })
    }
}

/// The name of a type that is never freed.
///
/// # Safety
///
/// As for [`lasting_name`].
#[inline(always)]
pub(super) unsafe fn static_name(class: *mut ffi::PyTypeObject) -> Option<*const c_char> {
    // SAFETY: As promised.
    unsafe {
        (ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_HEAPTYPE) == 0).then(|| (*class).tp_name)
    }
}

/// # Safety
///
/// `name` is a valid C string.
unsafe fn copy_of(name: *const c_char, guess: &AtomicPtr<c_char>) -> *const c_char {
    // SAFETY: As promised; and a guess is null or a string that is never freed.
    let (name, guessed) = unsafe {
        let guessed = guess.load(Acquire);
        (CStr::from_ptr(name), (!guessed.is_null()).then(|| CStr::from_ptr(guessed)))
    };
    let lasting = guessed.filter(|&guessed| guessed == name).unwrap_or_else(|| {
        let lasting = intern(name);
        guess.store(lasting.as_ptr().cast_mut(), Release);
        lasting
    });
    lasting.as_ptr()
}

#[cold]
fn intern(name: &CStr) -> &'static CStr {
    let mut names = lock(&NAMES);
    match names.get(name) {
        Some(known) => known,
        None if names.len() >= MAX_NAMES => c"<one of too many types>",
        None => {
            let copy = Box::leak(Box::<CStr>::from(name));
            names.insert(copy);
            copy
        }
    }
}
