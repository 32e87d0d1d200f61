//! The table of C functions that generated code calls.
//!
//! Each first tries the usual case, in code that calls nothing, and otherwise jumps to a `_slowly`
//! twin that handles every case. Most of a check's cost would else be saving registers.

#![expect(unsafe_code, reason = "C passes contexts and objects as raw pointers")]

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char, c_void};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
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
/// With `HAS_GLOBAL_LOCK`, two threads must never be in the table's functions at
/// once, unless one of them is in a method of the host other than `address`, `type_of` and
/// `quick_type_of`.
pub unsafe trait TableHost:
    Host<Ref = NonNull<c_void>, Type = *const c_char> + Sized + 'static
{
    /// Whether callers hold one lock, such as Python's GIL, so that a context needs none.
    const HAS_GLOBAL_LOCK: bool = false;

    /// The one checker of this host.
    fn nanny() -> &'static Nanny<Self>;

    /// [`Host::type_of`], or `None` for an object whose type takes more than a few instructions.
    #[inline(always)]
    fn quick_type_of(object: NonNull<c_void>) -> Option<*const c_char> {
        Some(Self::nanny().host().type_of(object))
    }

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
    /// How many spare ones follow it.
    followers: usize,
}

/// The most finished contexts that are kept in one list, so that a call allocates nothing.
const MAX_SPARES: usize = 64;

thread_local! {
    /// Where the host has no global lock, each thread has a list.
    static SPARES: Cell<Option<Box<Call>>> = const { Cell::new(None) };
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
    // SAFETY: The caller's promise is the same.
    match unsafe { try_release::<H>(context, object, line) } {
        Some(object) => drop(contain::<H, _>(|| H::nanny().host().decrement(object))),
        // SAFETY: As above.
        None => unsafe { decref_slowly::<H>(context, object, line) },
    }
}

#[inline(always)]
unsafe extern "C" fn gotref<H: TableHost>(context: *mut c_void, object: *mut c_void, line: isize) {
    // SAFETY: The caller's promise is the same.
    let is_done = unsafe { usual::<H>(context, object) }.is_some_and(|(call, object)| {
        let (address, type_of) =
            (|| H::nanny().host().address(object), || H::quick_type_of(object));
        contain::<H, _>(|| call.ledger::<H>().try_acquire(address(), line as u32, type_of))
            != Some(false)
    });
    if !is_done {
        // SAFETY: As above.
        unsafe { gotref_slowly::<H>(context, object, line) }
    }
}

unsafe extern "C" fn giveref<H: TableHost>(context: *mut c_void, object: *mut c_void, line: isize) {
    // SAFETY: The caller's promise is the same.
    unsafe {
        if try_release::<H>(context, object, line).is_none() {
            giveref_slowly::<H>(context, object, line);
        }
    }
}

/// The arguments, unless one is null or events are being logged.
///
/// # Safety
///
/// `context` is null, or has been set up and not finished.
#[inline(always)]
unsafe fn usual<'a, H: TableHost>(
    context: *mut c_void,
    object: *mut c_void,
) -> Option<(&'a Call, NonNull<c_void>)> {
    // SAFETY: As promised.
    let call = unsafe { context.cast::<Call>().as_ref() }?;
    (H::nanny().loglevel() == 0).then_some((call, NonNull::new(object)?))
}

/// The object, if its release was a usual case and has been recorded.
///
/// # Safety
///
/// As for [`usual`].
#[inline(always)]
unsafe fn try_release<H: TableHost>(
    context: *mut c_void,
    object: *mut c_void,
    line: isize,
) -> Option<NonNull<c_void>> {
    // SAFETY: As promised.
    let (call, object) = unsafe { usual::<H>(context, object) }?;
    let address = || H::nanny().host().address(object);
    contain::<H, _>(|| call.ledger::<H>().try_release(address(), line as u32))?.then_some(object)
}

#[inline(never)]
unsafe extern "C" fn decref_slowly<H: TableHost>(
    context: *mut c_void,
    object: *mut c_void,
    line: isize,
) {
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

#[inline(never)]
unsafe extern "C" fn gotref_slowly<H: TableHost>(
    context: *mut c_void,
    object: *mut c_void,
    line: isize,
) {
    // SAFETY: The caller passes null, or a context that has been set up and not finished.
    if let Some(call) = unsafe { context.cast::<Call>().as_ref() } {
        contain::<H, _>(|| {
            H::nanny().regref(|| call.ledger::<H>(), NonNull::new(object), line as u32)
        });
    }
}

#[inline(never)]
unsafe extern "C" fn giveref_slowly<H: TableHost>(
    context: *mut c_void,
    object: *mut c_void,
    line: isize,
) {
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
        let mut call = take_spare::<H>().unwrap_or_else(new_call);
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
    match call.ledger.get_mut().try_close() {
        true => keep_spare::<H>(call),
        // SAFETY: Whoever set it up has promised that its strings are null, or valid until now.
        false => unsafe { finish_slowly::<H>(call) },
    }
}

/// # Safety
///
/// The call's strings are null or valid.
#[inline(never)]
unsafe extern "C" fn finish_slowly<H: TableHost>(mut call: Box<Call>) {
    contain::<H, _>(|| {
        if let Some(balance) = call.ledger.get_mut().close() {
            // SAFETY: As promised.
            let [function, file] = [call.function, call.file].map(|it| unsafe { text(it) });
            H::nanny().report(&function, &file, call.line, balance);
        }
        keep_spare::<H>(call);
    });
}

#[cold]
#[inline(never)]
fn new_call() -> Box<Call> {
    let (lock, ledger) = (Mutex::new(()), UnsafeCell::new(Ledger::new()));
    let (function, file) = (ptr::null(), ptr::null());
    Box::new(Call { function, file, line: 0, lock, ledger, next: None, followers: 0 })
}

/// Lets `change` work on the list of spare contexts. A thread that is ending has none.
#[inline(always)]
fn with_spares<H: TableHost, T>(change: impl FnOnce(&mut Option<Box<Call>>) -> T) -> Option<T> {
    if !H::HAS_GLOBAL_LOCK {
        let own = |spares: &Cell<_>| {
            let mut list = spares.take();
            let result = change(&mut list);
            spares.set(list);
            result
        };
        return SPARES.try_with(own).ok();
    }
    // A thread-local variable in a shared library costs a call.
    let spares = &H::nanny().spares;
    let first = NonNull::new(spares.load(Relaxed).cast());
    // SAFETY: It came from `Box::into_raw` below, and the global lock keeps other threads out.
    let mut list = first.map(|first| unsafe { Box::from_raw(first.as_ptr()) });
    let result = change(&mut list);
    spares.store(list.map_or(ptr::null_mut(), Box::into_raw).cast(), Relaxed);
    Some(result)
}

#[inline(always)]
fn take_spare<H: TableHost>() -> Option<Box<Call>> {
    with_spares::<H, _>(|list| {
        let mut call = list.take()?;
        *list = call.next.take();
        Some(call)
    })?
}

#[inline(always)]
fn keep_spare<H: TableHost>(mut call: Box<Call>) {
    let surplus = with_spares::<H, _>(|list| {
        call.followers = list.as_ref().map_or(0, |first| first.followers + 1);
        if call.followers == MAX_SPARES {
            return Some(call);
        }
        // `next` was empty, so there is nothing to drop.
        std::mem::forget(std::mem::replace(&mut call.next, list.take()));
        list.replace(call)
    });
    if let Some(Some(call)) = surplus {
        discard(call);
    }
}

#[cold]
#[inline(never)]
extern "C" fn discard(_: Box<Call>) {}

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
