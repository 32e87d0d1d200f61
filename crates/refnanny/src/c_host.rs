//! The interface for a runtime that is written in C. `cargo xtask codegen` makes its header.

#![expect(unsafe_code, reason = "the host is a set of C function pointers")]
#![expect(unreachable_pub, reason = "the linker exports these, and the header is made from them")]

use std::ffi::{CString, c_char, c_void};
use std::io::{self, Write};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::table::text;
use crate::{Host, Nanny, RefNannyApi, Report, TableHost};

/// The table. Call `refnanny_init` before you use it.
#[unsafe(no_mangle)]
pub static RefNannyAPI: RefNannyApi = RefNannyApi::of::<CHost>();

/// Gives the checker the runtime's functions. Returns false, and changes nothing, if one of the
/// first three is null or if it has been called before.
///
/// `type_name` is called when an object is acquired. It must not use the table, and its result must
/// stay valid even if the object does not.
///
/// `report` hears of each call that had faults, as text and as JSON; `is_new` is
/// false if earlier calls had all the same ones. If it is null, new reports go to standard error.
///
/// # Safety
///
/// The functions must accept any object that is passed to the table, on any thread that uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn refnanny_init(
    increment: Option<unsafe extern "C" fn(object: *mut c_void)>,
    decrement: Option<unsafe extern "C" fn(object: *mut c_void)>,
    type_name: Option<unsafe extern "C" fn(object: *mut c_void) -> *const c_char>,
    report: Option<unsafe extern "C" fn(text: *const c_char, json: *const c_char, is_new: bool)>,
) -> bool {
    let (Some(increment), Some(decrement), Some(type_name)) = (increment, decrement, type_name)
    else {
        return false;
    };
    NANNY.host().functions.set(Functions { increment, decrement, type_name, report }).is_ok()
}

/// How many calls have had faults so far.
#[unsafe(no_mangle)]
pub extern "C" fn refnanny_faulty_calls() -> u64 {
    NANNY.host().faulty_calls.load(Relaxed)
}

static NANNY: Nanny<CHost> =
    Nanny::new(CHost { functions: OnceLock::new(), faulty_calls: AtomicU64::new(0) });

struct CHost {
    functions: OnceLock<Functions>,
    faulty_calls: AtomicU64,
}

struct Functions {
    increment: unsafe extern "C" fn(*mut c_void),
    decrement: unsafe extern "C" fn(*mut c_void),
    type_name: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    report: Option<unsafe extern "C" fn(*const c_char, *const c_char, bool)>,
}

impl CHost {
    fn functions(&self) -> &Functions {
        self.functions.get().expect("the table was used before `refnanny_init`")
    }
}

impl Host for CHost {
    type Ref = NonNull<c_void>;
    type Type = *const c_char;

    fn address(&self, object: Self::Ref) -> usize {
        object.addr().get()
    }

    fn increment(&self, object: Self::Ref) {
        // SAFETY: The caller of `refnanny_init` has promised that it accepts this object.
        unsafe { (self.functions().increment)(object.as_ptr()) }
    }

    fn decrement(&self, object: Self::Ref) {
        // SAFETY: As above.
        unsafe { (self.functions().decrement)(object.as_ptr()) }
    }

    fn type_of(&self, object: Self::Ref) -> Self::Type {
        // SAFETY: As above.
        unsafe { (self.functions().type_name)(object.as_ptr()) }
    }

    fn type_name(&self, name: Self::Type) -> String {
        // SAFETY: It has also promised that the name stays valid.
        unsafe { text(name) }
    }

    fn report(&self, report: &Report, is_new: bool) {
        self.faulty_calls.fetch_add(1, Relaxed);
        match self.functions().report {
            Some(callback) => {
                // Neither has a NUL: both forms escape control characters.
                let [text, json] = [report.to_string(), report.to_json()]
                    .map(|it| CString::new(it).unwrap_or_default());
                // SAFETY: Both strings outlive the call.
                unsafe { callback(text.as_ptr(), json.as_ptr(), is_new) }
            }
            None if is_new => drop(writeln!(io::stderr(), "{report}")),
            None => {}
        }
    }
}

// SAFETY: It claims no global lock.
unsafe impl TableHost for CHost {
    fn nanny() -> &'static Nanny<Self> {
        &NANNY
    }
}
