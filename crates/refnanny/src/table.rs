//! The table of C functions that generated code calls.

#![expect(unsafe_code, reason = "C passes contexts and objects as raw pointers")]

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char, c_void};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::sync::{Mutex, MutexGuard};

use crate::ledger::Ledger;
use crate::nanny::lock;
use crate::{Host, Nanny};

/// The functions that checked code calls. None of them unwinds.
///
/// With a null context, they pass through: the real count changes, and nothing is checked. Only the
/// low 32 bits of a line are read, so a caller may declare it as an `int`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(non_snake_case, reason = "these are the names that Cython's code uses")]
pub struct RefNannyApi {
    /// Increments the object's count, and records the reference.
    pub INCREF: unsafe extern "C" fn(context: *mut c_void, object: *mut c_void, line: isize),
    /// Records a release, and decrements the object's count only if the reference was held.
    pub DECREF: unsafe extern "C" fn(context: *mut c_void, object: *mut c_void, line: isize),
    /// Records a reference that was acquired.
    pub GOTREF: unsafe extern "C" fn(context: *mut c_void, object: *mut c_void, line: isize),
    /// Records a reference that was given away.
    pub GIVEREF: unsafe extern "C" fn(context: *mut c_void, object: *mut c_void, line: isize),
    /// Starts a context. Both strings must stay valid until it is finished.
    pub SetupContext: unsafe extern "C" fn(
        function: *const c_char,
        line: isize,
        file: *const c_char,
    ) -> *mut c_void,
    /// Ends the context, reports its faults, and sets the pointer to null.
    pub FinishContext: unsafe extern "C" fn(context: *mut *mut c_void),
}

/// A [`Host`] whose objects are pointers, and which C code reaches through a [`RefNannyApi`].
///
/// # Safety
///
/// With `HAS_GLOBAL_LOCK`, two threads must never be in the table's functions for one context at
/// once, unless one of them is in a method of the host other than `address` and `type_of`.
pub unsafe trait TableHost:
    Host<Ref = NonNull<c_void>, Type = *const c_char> + Sized + 'static
{
    /// Whether callers hold one lock, such as Python's GIL, so that a context needs none.
    const HAS_GLOBAL_LOCK: bool = false;

    /// The one checker of this host.
    fn nanny() -> &'static Nanny<Self>;

    /// Hears of each call that is about to be checked, with the `file` that `SetupContext` was
    /// given. It must be quick, and must not use the checker.
    #[inline(always)]
    fn begin_call(_file: *const c_char) {}
}

impl RefNannyApi {
    /// The table for `H`.
    pub const fn of<H: TableHost>() -> Self {
        Self {
            INCREF: incref::<H>,
            DECREF: decref::<H>,
            GOTREF: gotref::<H>,
            GIVEREF: giveref::<H>,
            SetupContext: setup_context::<H>,
            FinishContext: finish_context::<H>,
        }
    }
}

/// What a context pointer points to.
struct Call {
    function: *const c_char,
    file: *const c_char,
    line: u32,
    lock: Mutex<()>,
    ledger: UnsafeCell<Ledger<*const c_char>>,
    /// The next spare one, while this is spare.
    next: Option<Box<Call>>,
}

/// The most finished contexts that a thread keeps, so that a call allocates nothing.
const MAX_SPARES: usize = 64;

thread_local! {
    static SPARES: (Cell<Option<Box<Call>>>, Cell<usize>) = const { (Cell::new(None), Cell::new(0)) };
}

struct Exclusive<'a> {
    ledger: &'a mut Ledger<*const c_char>,
    _guard: Option<MutexGuard<'a, ()>>,
}

impl Call {
    #[inline(always)]
    fn ledger<H: TableHost>(&self) -> Exclusive<'_> {
        let guard = (!H::HAS_GLOBAL_LOCK).then(|| lock(&self.lock));
        // SAFETY: Either lock keeps other threads out. This thread does not come back while it has
        // the ledger, since the host's methods that may re-enter are called only outside of that.
        Exclusive { ledger: unsafe { &mut *self.ledger.get() }, _guard: guard }
    }
}

impl Deref for Exclusive<'_> {
    type Target = Ledger<*const c_char>;

    fn deref(&self) -> &Self::Target {
        self.ledger
    }
}

impl DerefMut for Exclusive<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.ledger
    }
}

unsafe extern "C" fn incref<H: TableHost>(context: *mut c_void, object: *mut c_void, line: isize) {
    if let Some(object) = NonNull::new(object) {
        contain::<H, _>(|| H::nanny().host().increment(object));
    }
    // SAFETY: The caller's promise is the same.
    unsafe { gotref::<H>(context, object, line) }
}

unsafe extern "C" fn decref<H: TableHost>(context: *mut c_void, object: *mut c_void, line: isize) {
    // SAFETY: The caller passes null, or a context that has been set up and not finished.
    let (call, object) = (unsafe { context.cast::<Call>().as_ref() }, NonNull::new(object));
    // After an internal failure the count stays as it is: a leak is the safer guess.
    contain::<H, _>(move || {
        let delref = |call: &Call| H::nanny().delref(|| call.ledger::<H>(), object, line as u32);
        if call.is_none_or(delref)
            && let Some(object) = object
        {
            H::nanny().host().decrement(object);
        }
    });
}

#[inline(always)]
unsafe extern "C" fn gotref<H: TableHost>(context: *mut c_void, object: *mut c_void, line: isize) {
    // SAFETY: The caller passes null, or a context that has been set up and not finished.
    if let Some(call) = unsafe { context.cast::<Call>().as_ref() } {
        contain::<H, _>(|| {
            H::nanny().regref(|| call.ledger::<H>(), NonNull::new(object), line as u32)
        });
    }
}

unsafe extern "C" fn giveref<H: TableHost>(context: *mut c_void, object: *mut c_void, line: isize) {
    // SAFETY: The caller passes null, or a context that has been set up and not finished.
    if let Some(call) = unsafe { context.cast::<Call>().as_ref() } {
        contain::<H, _>(move || {
            H::nanny().delref(|| call.ledger::<H>(), NonNull::new(object), line as u32)
        });
    }
}

unsafe extern "C" fn setup_context<H: TableHost>(
    function: *const c_char,
    line: isize,
    file: *const c_char,
) -> *mut c_void {
    let set_up = || {
        H::begin_call(file);
        let mut call = take_spare().unwrap_or_else(new_call);
        (call.function, call.file, call.line) = (function, file, line as u32);
        Box::into_raw(call).cast()
    };
    contain::<H, _>(set_up).unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn finish_context<H: TableHost>(context: *mut *mut c_void) {
    // SAFETY: The caller passes null, or the address of its context variable.
    let Some(context) = (unsafe { context.as_mut() }) else { return };
    let Some(call) = NonNull::new(std::mem::replace(context, ptr::null_mut())) else { return };
    // SAFETY: It came from `Box::into_raw` above, and its user has given it up.
    let mut call = unsafe { Box::from_raw(call.as_ptr().cast::<Call>()) };
    contain::<H, _>(|| {
        if let Some(balance) = call.ledger.get_mut().close() {
            // SAFETY: Whoever set it up has promised that both are null, or valid until now.
            let [function, file] = [call.function, call.file].map(|it| unsafe { text(it) });
            H::nanny().report(&function, &file, call.line, balance);
        }
        keep_spare(call);
    });
}

#[cold]
fn new_call() -> Box<Call> {
    let (lock, ledger) = (Mutex::new(()), UnsafeCell::new(Ledger::new()));
    Box::new(Call { function: ptr::null(), file: ptr::null(), line: 0, lock, ledger, next: None })
}

#[inline(always)]
fn take_spare() -> Option<Box<Call>> {
    let take = |(first, len): &(Cell<Option<Box<Call>>>, Cell<usize>)| {
        let mut call = first.take()?;
        first.set(call.next.take());
        len.set(len.get() - 1);
        Some(call)
    };
    SPARES.try_with(take).ok().flatten()
}

#[inline(always)]
fn keep_spare(mut call: Box<Call>) {
    let _ = SPARES.try_with(|(first, len)| {
        if len.get() < MAX_SPARES {
            call.next = first.take();
            first.set(Some(call));
            len.set(len.get() + 1);
        }
    });
}

/// # Safety
///
/// `pointer` is null, or a valid C string.
pub(crate) unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: As promised.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.map_or("<unknown>".into(), |text| text.to_string_lossy().into())
}

/// Runs `work`, and reports a panic instead of letting it unwind into C.
#[inline(always)]
fn contain<H: TableHost, T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(report_panic::<H>).ok()
}

#[cold]
fn report_panic<H: TableHost>(panic: Box<dyn Any + Send>) {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    // If the report panics too, there is nobody left to tell.
    let _ = catch_unwind(AssertUnwindSafe(|| H::nanny().host().internal_failure(message)));
}
