//! Reports one thread's calls on Python 3.11, which has no `sys.monitoring`.
//!
//! It uses the frame evaluation hook of PEP 523. That leaves the trace and profile functions to
//! debuggers, coverage and profilers, and costs a lookup in a set for each call.

#![expect(unsafe_code, reason = "the interpreter hands over raw frames and thread states")]

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::{fn_addr_eq, null_mut};

use pyo3::ffi::{self, _PyFrameEvalFunction, PyObject, PyThreadState};
use pyo3::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::exclusive::Exclusive;

// At the interpreter's exit, a daemon thread is ended by unwinding its stack. So every function
// here that runs Python code is `C-unwind`, and holds nothing to drop while that code runs.
type Evaluate = unsafe extern "C-unwind" fn(*mut PyThreadState, *mut Frame, c_int) -> *mut PyObject;
type Call = unsafe extern "C-unwind" fn(*mut PyObject, ...) -> *mut PyObject;

/// How 3.11's `_PyInterpreterFrame` starts.
#[repr(C)]
struct Frame {
    function: *mut PyObject,
    globals: *mut PyObject,
    builtins: *mut PyObject,
    locals: *mut PyObject,
    code: *mut PyObject,
}

/// How 3.11's `PyThreadState` starts.
#[repr(C)]
struct Thread {
    links: [*mut c_void; 3],
    counters: [c_int; 5],
    /// Above 0 while a trace or profile function runs.
    tracing: c_int,
}

struct Watch {
    /// The hook that was there before, to which every frame is passed on.
    next: Option<Evaluate>,
    /// The address of the watched thread's state: 0 while nothing is watched, or `report` runs.
    thread: usize,
    report: Option<Py<PyAny>>,
    /// The addresses of the globals whose code is of no interest. They are kept alive for good.
    ignored: FxHashSet<usize>,
}

static WATCH: Exclusive<Watch> = Exclusive::new(Watch {
    next: None,
    thread: 0,
    report: None,
    ignored: FxHashSet::with_hasher(FxBuildHasher),
});

/// Calls `report(code, globals)` before each frame of this thread runs.
///
/// If that returns `True`, code with these globals is never reported again.
#[pyfunction]
pub(crate) fn start_watching_calls(py: Python<'_>, report: Py<PyAny>) {
    // SAFETY: The thread is attached.
    let thread = unsafe { ffi::PyThreadState_Get() }.addr();
    let (_earlier, is_hooked) = WATCH.with(py, |watch| {
        watch.thread = thread;
        (watch.report.replace(report), watch.next.is_some())
    });
    if !is_hooked {
        let next = hook(py);
        WATCH.with(py, |watch| watch.next = Some(next));
        set_hook(py, evaluate);
    }
}

/// Stops the reports. A hook that someone has put over ours still passes through it.
#[pyfunction]
pub(crate) fn stop_watching_calls(py: Python<'_>) {
    WATCH.with(py, |watch| watch.thread = 0);
    if fn_addr_eq(hook(py), evaluate as Evaluate)
        && let Some(next) = WATCH.with(py, |watch| watch.next.take())
    {
        set_hook(py, next);
    }
}

fn hook(_: Python<'_>) -> Evaluate {
    // SAFETY: The thread is attached. The types differ only in unwinding and in their pointees.
    unsafe {
        let hook = ffi::_PyInterpreterState_GetEvalFrameFunc(ffi::PyInterpreterState_Get());
        transmute::<_PyFrameEvalFunction, Evaluate>(hook)
    }
}

fn set_hook(_: Python<'_>, hook: Evaluate) {
    // SAFETY: As in `hook`.
    unsafe {
        let hook = transmute::<Evaluate, _PyFrameEvalFunction>(hook);
        ffi::_PyInterpreterState_SetEvalFrameFunc(ffi::PyInterpreterState_Get(), Some(hook));
    }
}

unsafe extern "C-unwind" fn evaluate(
    thread: *mut PyThreadState,
    frame: *mut Frame,
    is_throw: c_int,
) -> *mut PyObject {
    // SAFETY: The interpreter calls this on an attached thread, with its state and a whole frame.
    unsafe {
        let py = Python::assume_attached();
        let (next, report) = WATCH.with(py, |watch| {
            let is_wanted = watch.thread == thread.addr()
                && !watch.ignored.contains(&(*frame).globals.addr())
                && (*thread.cast::<Thread>()).tracing == 0
                && is_throw == 0;
            (watch.next, watch.report.as_ref().filter(|_| is_wanted).map(Py::as_ptr))
        });
        if report.is_some_and(|report| !call_report(py, report, &*frame)) {
            return null_mut();
        }
        next.unwrap_or_else(|| hook(py))(thread, frame, is_throw)
    }
}

/// Calls `report` about `frame`. Returns `false` if it raised.
#[cold]
unsafe fn call_report(py: Python<'_>, report: *mut PyObject, frame: &Frame) -> bool {
    let thread = WATCH.with(py, |watch| std::mem::take(&mut watch.thread));
    // SAFETY: The frame keeps its code and globals alive, and `WATCH` keeps `report`.
    unsafe {
        let call = ffi::PyObject_CallFunctionObjArgs as unsafe extern "C" fn(_, ...) -> _;
        let call =
            transmute::<unsafe extern "C" fn(*mut PyObject, ...) -> *mut PyObject, Call>(call);
        let answer = call(report, frame.code, frame.globals, null_mut::<PyObject>());
        WATCH.with(py, |watch| watch.thread = thread);
        if answer == ffi::Py_True() {
            ffi::Py_INCREF(frame.globals);
            WATCH.with(py, |watch| watch.ignored.insert(frame.globals.addr()));
        }
        ffi::Py_XDECREF(answer);
        !answer.is_null()
    }
}
