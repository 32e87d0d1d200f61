//! A trace function for Python 3.11.
//!
//! A thread has only one. Where coverage or a debugger has it already, ours goes in front and
//! passes every event on. The trace *object* stays theirs, so `sys.gettrace()` shows no change.

#![expect(unsafe_code, reason = "the interpreter hands over raw frames and thread states")]

use std::ffi::{c_int, c_void};
use std::ptr::fn_addr_eq;

use pyo3::ffi::{self, Py_tracefunc, PyFrameObject, PyObject, PyThreadState};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::newcomers;
use crate::exclusive::Exclusive;
use crate::memprof::bytes::thread::Thread as Counted;
use crate::memprof::recording::Event;
use crate::memprof::running;

const YIELD_VALUE: u8 = 86;
/// The instruction that every call starts with.
const FIRST_RESUME: [u8; 2] = [151, 0];
const SUSPENDS: c_int = ffi::CO_GENERATOR | ffi::CO_COROUTINE | ffi::CO_ASYNC_GENERATOR;
/// The collector's two words come before a frame object in its block.
const GC_HEAD: usize = 2 * size_of::<usize>();

/// The threads that were given our function, by id, each with the one that it had before.
static TRACED: Exclusive<FxHashMap<i64, Option<Py_tracefunc>>> =
    Exclusive::new(FxHashMap::with_hasher(FxBuildHasher));

/// Traces every thread that exists.
#[pyfunction]
pub(crate) fn memprof_start_tracing(py: Python<'_>) {
    Thread::all(py).for_each(Thread::attach);
}

/// Traces this thread, which is new.
#[pyfunction]
pub(crate) fn memprof_trace_thread(py: Python<'_>) {
    let alive: Vec<_> = Thread::all(py).map(Thread::id).collect();
    TRACED.with(py, |traced| traced.retain(|id, _| alive.contains(id)));
    Thread::current(py).attach();
}

/// Returns whether some thread's function had been replaced in the meantime.
#[pyfunction]
pub(crate) fn memprof_stop_tracing(py: Python<'_>) -> bool {
    let traced = TRACED.with(py, std::mem::take);
    let mut was_replaced = false;
    for thread in Thread::all(py) {
        match traced.get(&thread.id()) {
            Some(&previous) if thread.is_ours() => thread.set(previous),
            Some(_) => was_replaced = true,
            None => {}
        }
    }
    if was_replaced {
        // Drop the thread's pending bytes, which belong to lines that were not seen.
        Counted::with(|counted| counted.meter(py).take());
    }
    was_replaced
}

/// The start of `PyThreadState`, whose layout is frozen for 3.11.
#[repr(C)]
struct Layout {
    _links: [*mut c_void; 3],
    _counters: [c_int; 5],
    /// Not zero while a trace function runs.
    tracing: c_int,
    _event: c_int,
    /// The first field of the thread's `_PyCFrame`: 255 to trace, or 0.
    use_tracing: *mut u8,
    profile_function: Option<Py_tracefunc>,
    trace_function: Option<Py_tracefunc>,
}

/// A thread's state. It is deleted only under the GIL, so it is valid until that is let go.
#[derive(Clone, Copy)]
struct Thread<'py>(Python<'py>, *mut PyThreadState);

impl<'py> Thread<'py> {
    fn current(py: Python<'py>) -> Self {
        // SAFETY: The thread is attached.
        Self(py, unsafe { ffi::PyThreadState_Get() })
    }

    fn all(py: Python<'py>) -> impl Iterator<Item = Self> {
        let thread = move |state: *mut PyThreadState| (!state.is_null()).then_some(Self(py, state));
        // SAFETY: The thread is attached.
        let first = unsafe { ffi::PyInterpreterState_ThreadHead(ffi::PyInterpreterState_Get()) };
        std::iter::successors(thread(first), move |previous| {
            // SAFETY: See the type.
            thread(unsafe { ffi::PyThreadState_Next(previous.1) })
        })
    }

    fn id(self) -> i64 {
        // SAFETY: See the type.
        unsafe { ffi::PyThreadState_GetID(self.1) }
    }

    fn function(self) -> Option<Py_tracefunc> {
        // SAFETY: See the type.
        unsafe { (*self.1.cast::<Layout>()).trace_function }
    }

    fn is_ours(self) -> bool {
        let ours: [Py_tracefunc; 2] = [trace, trace_and_forward];
        self.function().is_some_and(|function| ours.iter().any(|&it| fn_addr_eq(it, function)))
    }

    fn attach(self) {
        if !self.is_ours() {
            let previous = self.function();
            TRACED.with(self.0, |traced| traced.insert(self.id(), previous));
            self.set(Some(if previous.is_some() { trace_and_forward } else { trace }));
        }
    }

    /// `_PyEval_SetTrace` runs audit hooks, during which the thread could end.
    fn set(self, function: Option<Py_tracefunc>) {
        // SAFETY: See the type. A thread always has a C frame, and passes this flag to the next.
        unsafe {
            let state = self.1.cast::<Layout>();
            (*state).trace_function = function;
            let is_wanted = function.or((*state).profile_function).is_some();
            *(*state).use_tracing = if is_wanted && (*state).tracing == 0 { 255 } else { 0 };
        }
    }
}

unsafe extern "C" fn trace(
    _: *mut PyObject,
    frame: *mut PyFrameObject,
    what: c_int,
    value: *mut PyObject,
) -> c_int {
    // SAFETY: The interpreter calls from an attached thread, with a live frame that owns its code.
    unsafe {
        let py = Python::assume_attached();
        let code = Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame).cast());
        Counted::with(|thread| {
            if what == ffi::PyTrace_LINE {
                let event = Event::Line(ffi::PyFrame_GetLineNumber(frame) as u32);
                running::report(py, thread, running::id(code.as_ptr()), event);
                return 0;
            }
            let instruction = || thread.muted(|| generator_instruction(frame, &code));
            let event = match what {
                ffi::PyTrace_CALL => {
                    thread.disown(py, frame.addr() - GC_HEAD);
                    if let Err(error) = newcomers::introduce(thread, &code) {
                        error.restore(py);
                        return -1;
                    }
                    match instruction() {
                        None | Some(FIRST_RESUME) => Event::Call,
                        Some(_) => Event::Resume(frame.addr()),
                    }
                }
                // The value is null when an exception is leaving.
                ffi::PyTrace_RETURN => match (!value.is_null()).then(instruction).flatten() {
                    Some([YIELD_VALUE, _]) => Event::Suspend(frame.addr()),
                    _ => Event::Leave,
                },
                _ => return 0,
            };
            running::report(py, thread, running::id(code.as_ptr()), event);
            0
        })
    }
}

unsafe extern "C" fn trace_and_forward(
    object: *mut PyObject,
    frame: *mut PyFrameObject,
    what: c_int,
    value: *mut PyObject,
) -> c_int {
    // SAFETY: The interpreter calls from an attached thread, with arguments that suit both.
    unsafe {
        if trace(object, frame, what, value) != 0 {
            return -1;
        }
        let thread = Thread::current(Python::assume_attached());
        let find = || TRACED.with(thread.0, |traced| traced.get(&thread.id()).copied());
        let Some(Some(previous)) = find() else { return 0 };
        let status =
            Counted::with(|counted| counted.muted(|| previous(object, frame, what, value)));
        // A debugger that is told to continue takes its function out, and ours with it.
        if find().is_some() {
            thread.attach();
        }
        status
    }
}

/// The instruction that `frame` is at, if `code` is of a kind that can be suspended.
unsafe fn generator_instruction(
    frame: *mut PyFrameObject,
    code: &Bound<'_, PyAny>,
) -> Option<[u8; 2]> {
    /// The start of `PyCodeObject`.
    #[repr(C)]
    struct Layout {
        _header: ffi::PyVarObject,
        _constants_names_and_handlers: [*mut PyObject; 3],
        flags: c_int,
    }
    // SAFETY: The caller passes a live frame and its code.
    let offset = unsafe {
        if (*code.as_ptr().cast::<Layout>()).flags & SUSPENDS == 0 {
            return None;
        }
        usize::try_from(ffi::PyFrame_GetLasti(frame)).ok()?
    };
    let bytecode = code.getattr(pyo3::intern!(code.py(), "co_code")).ok()?;
    bytecode.cast::<PyBytes>().ok()?.as_bytes().get(offset..)?.first_chunk().copied()
}
