//! The two-step call: ask first, and save later.

use std::ffi::{CString, c_char, c_void};
use std::{mem, ptr};

use jitkit_cache::{
    BoxError, Dependencies, Entry, Fingerprint, Payload, Pending, Question, Search, Step, Unit,
};

use crate::boundary::{
    Result, bytes, c_str, c_text, exclusive, free, guard, lend, make, shared, text,
};
use crate::{Cache, Error, Inputs};

/// One lookup. After a miss it holds the lock, until it is saved, refused or freed.
#[derive(Debug)]
pub struct Lookup {
    stage: Stage,
    payload: Option<Payload>,
    miss: Option<CString>,
    dependencies: Dependencies,
}

/// What a lookup waits for.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It has a payload, to accept or reject.
    Hit,
    /// The caller is to compile, and then to save or refuse.
    Miss,
    /// It needs the present value of a dependency. Only an entry that was saved with some asks.
    Asking,
    /// Nothing: it has been accepted, saved or refused.
    Done,
}

#[derive(Debug)]
enum Stage {
    Hit(Entry),
    Miss(Pending),
    Asking(Question, CString),
    Done,
}

impl Lookup {
    fn advance(&mut self, mut search: Search) {
        self.payload = None;
        self.stage = loop {
            match search.step() {
                Step::Busy(waiting) => search = waiting,
                Step::Ask(question) => {
                    let name = c_text(question.dependency());
                    break Stage::Asking(question, name);
                }
                Step::Done(jitkit_cache::Lookup::Hit(payload, entry)) => {
                    self.payload = Some(payload);
                    break Stage::Hit(entry);
                }
                Step::Done(jitkit_cache::Lookup::Miss(pending)) => {
                    self.miss = Some(c_text(&pending.miss().to_string()));
                    break Stage::Miss(pending);
                }
            }
        };
    }

    fn take(&mut self) -> Stage {
        mem::replace(&mut self.stage, Stage::Done)
    }

    /// Puts back a stage that the caller has no use for, and says so.
    fn out_of_turn(&mut self, stage: Stage) -> BoxError {
        self.stage = stage;
        match self.stage {
            Stage::Hit(_) => "the lookup is a hit: accept or reject it",
            Stage::Miss(_) => "the lookup is a miss: save or refuse it",
            Stage::Asking(..) => "the lookup is asking for a dependency: answer it",
            Stage::Done => "the lookup has ended",
        }
        .into()
    }

    fn take_entry(&mut self) -> Result<Entry> {
        match self.take() {
            Stage::Hit(entry) => Ok(entry),
            other => Err(self.out_of_turn(other)),
        }
    }

    fn take_pending(&mut self) -> Result<Pending> {
        match self.take() {
            Stage::Miss(pending) => Ok(pending),
            other => Err(self.out_of_turn(other)),
        }
    }
}

/// Looks for the result of compiling `unit` with these inputs, first waiting for anyone who is
/// compiling it. `compiler` keeps your entries apart from other compilers'.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_cache_lookup(
    cache: *const Cache,
    compiler: *const c_char,
    unit: *const c_char,
    inputs: *const Inputs,
    out: *mut *mut Lookup,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    unsafe {
        make("jitkit_cache_lookup", out, || {
            let unit = Unit::new(text("compiler", compiler)?, "", text("unit", unit)?);
            let inputs = shared("inputs", inputs)?.to_rust();
            let dependencies = Dependencies::new();
            let mut lookup = Lookup { stage: Stage::Done, payload: None, miss: None, dependencies };
            lookup.advance(Search::new(&shared("cache", cache)?.0, &unit, &inputs));
            Ok(lookup)
        })
    }
}

/// What the lookup waits for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_lookup_state(lookup: *const Lookup) -> State {
    // SAFETY: The caller passes a null or valid pointer.
    match unsafe { lookup.as_ref() }.map(|lookup| &lookup.stage) {
        Some(Stage::Hit(_)) => State::Hit,
        Some(Stage::Miss(_)) => State::Miss,
        Some(Stage::Asking(..)) => State::Asking,
        Some(Stage::Done) | None => State::Done,
    }
}

/// The checked bytes of a hit, or NULL. They live until the lookup is rejected or freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_lookup_payload(
    lookup: *const Lookup,
    size: *mut usize,
) -> *const c_void {
    // SAFETY: The caller passes null or valid pointers.
    unsafe { lend(lookup.as_ref().and_then(|lookup| lookup.payload.as_deref()), size) }
}

/// Why the lookup missed, or NULL. The text lives as long as the lookup.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_lookup_miss(lookup: *const Lookup) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    let miss = unsafe { lookup.as_ref() }.and_then(|lookup| lookup.miss.as_ref());
    miss.map_or(ptr::null(), |miss| miss.as_ptr())
}

/// Counts the payload as a hit.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_lookup_accept(lookup: *mut Lookup) -> *mut Error {
    guard("jitkit_lookup_accept", || {
        // SAFETY: The caller passes a null or valid pointer.
        unsafe { exclusive("lookup", lookup)? }.take_entry()?.accept(());
        Ok(())
    })
}

/// Says why the payload cannot be used. The lookup goes on to the next layer, and at last misses.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_lookup_reject(
    lookup: *mut Lookup,
    reason: *const c_char,
) -> *mut Error {
    guard("jitkit_lookup_reject", || {
        // SAFETY: The caller passes null or valid pointers.
        let (lookup, reason) = unsafe { (exclusive("lookup", lookup)?, c_str("reason", reason)?) };
        let search = lookup.take_entry()?.reject(reason.to_string_lossy());
        lookup.advance(search);
        Ok(())
    })
}

/// Stores the compiler's output, and releases the lock.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_lookup_save(
    lookup: *mut Lookup,
    data: *const c_void,
    size: usize,
) -> *mut Error {
    guard("jitkit_lookup_save", || {
        // SAFETY: The caller passes null or valid pointers.
        let (lookup, data) = unsafe { (exclusive("lookup", lookup)?, bytes("data", data, size)?) };
        lookup.take_pending()?.save(data.into(), &lookup.dependencies);
        Ok(())
    })
}

/// Says why the output would be wrong in another process, and releases the lock.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_lookup_refuse(
    lookup: *mut Lookup,
    reason: *const c_char,
) -> *mut Error {
    guard("jitkit_lookup_refuse", || {
        // SAFETY: The caller passes null or valid pointers.
        let (lookup, reason) = unsafe { (exclusive("lookup", lookup)?, c_str("reason", reason)?) };
        lookup.take_pending()?.refuse(reason.to_string_lossy());
        Ok(())
    })
}

/// Records, before saving, what the compile found under `name`, such as a header's content. NULL
/// for `data`, with a size of 0, records that it found nothing.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_lookup_depend(
    lookup: *mut Lookup,
    name: *const c_char,
    data: *const c_void,
    size: usize,
) -> *mut Error {
    // SAFETY: The caller passes null or valid pointers.
    guard("jitkit_lookup_depend", || unsafe {
        let (lookup, name, found) =
            (exclusive("lookup", lookup)?, text("name", name)?, found(data, size)?);
        lookup.stage = Stage::Miss(lookup.take_pending()?);
        lookup.dependencies.record(name, found);
        Ok(())
    })
}

/// The name of the dependency that the lookup is asking for, or NULL. It lives until the answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_lookup_question(lookup: *const Lookup) -> *const c_char {
    // SAFETY: The caller passes a null or valid pointer.
    match unsafe { lookup.as_ref() }.map(|lookup| &lookup.stage) {
        Some(Stage::Asking(_, name)) => name.as_ptr(),
        _ => ptr::null(),
    }
}

/// Gives the dependency's present value, as for `jitkit_lookup_depend`. The lookup goes on.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn jitkit_lookup_answer(
    lookup: *mut Lookup,
    data: *const c_void,
    size: usize,
) -> *mut Error {
    guard("jitkit_lookup_answer", || {
        // SAFETY: The caller passes null or valid pointers.
        let (lookup, found) = unsafe { (exclusive("lookup", lookup)?, found(data, size)?) };
        match lookup.take() {
            Stage::Asking(question, _) => lookup.advance(question.answer(Ok(found))),
            other => return Err(lookup.out_of_turn(other)),
        }
        Ok(())
    })
}

/// Makes the calling thread the holder of a miss's lock. Call it on a thread that takes over the
/// compile and may look up other units: a thread that holds a lock never waits for another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_lookup_adopt(lookup: *mut Lookup) {
    // SAFETY: The caller passes a null or valid pointer.
    if let Some(Lookup { stage: Stage::Miss(pending), .. }) = unsafe { lookup.as_mut() } {
        pending.adopt();
    }
}

/// Frees a lookup in any state, and releases its lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jitkit_lookup_free(lookup: *mut Lookup) {
    // SAFETY: The caller passes a null or valid pointer.
    unsafe { free(lookup) }
}

unsafe fn found(data: *const c_void, size: usize) -> Result<Option<Fingerprint>> {
    // SAFETY: The caller passes a null or valid pointer.
    let content = unsafe { bytes("data", data, size)? };
    Ok((!data.is_null()).then(|| Fingerprint::of(content)))
}
