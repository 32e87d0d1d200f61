//! CPython as a host of the checker.

#![expect(unsafe_code, reason = "generated code hands over raw objects")]

use std::ffi::{CStr, c_char, c_void};
use std::io::{self, Write};
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use jitkit_refnanny::{Action, Event, Host, Nanny, RefNannyApi, Report, TableHost};
use pyo3::ffi;
use pyo3::prelude::*;

use super::{children, modules, type_names, watcher};
use crate::lock;

pub(super) static NANNY: Nanny<CPython> = Nanny::new(CPython::new(true));
pub(super) static TABLE: RefNannyApi = RefNannyApi::of::<CPython>();

/// They hear of reports and of logged events. A second import of the module replaces them.
static LISTENERS: Mutex<Option<Arc<Listeners>>> = Mutex::new(None);
static PRINTS_JSON: AtomicBool = AtomicBool::new(false);
static HAS_FAULTS: AtomicBool = AtomicBool::new(false);

type Listeners = (Py<PyAny>, Py<PyAny>);

pub(super) struct CPython {
    reports: bool,
}

impl CPython {
    pub(super) const fn new(reports: bool) -> Self {
        Self { reports }
    }

    pub(super) fn connect(
        &self,
        on_report: Py<PyAny>,
        on_event: Py<PyAny>,
        fail_at_exit: bool,
        json: bool,
    ) {
        // It runs last of all, so that a fault during shutdown counts too.
        extern "C" fn exit_if_faulty() {
            if HAS_FAULTS.load(Relaxed) || children::have_faults() {
                std::process::exit(1);
            }
        }
        children::prepare();
        PRINTS_JSON.store(json, Relaxed);
        let listeners = Arc::new((on_report, on_event));
        let earlier = lock(&LISTENERS).replace(listeners);
        if earlier.is_none() && fail_at_exit {
            // SAFETY: The handler lives as long as the process, and uses nothing of Python.
            unsafe { ffi::Py_AtExit(Some(exit_if_faulty)) };
        }
    }
}

/// What was found so far is the parent's to report.
#[pyfunction]
pub(crate) fn refnanny_after_fork() {
    HAS_FAULTS.store(false, Relaxed);
    NANNY.clear_findings();
    children::join_as_child();
}

impl Host for CPython {
    type Ref = NonNull<c_void>;
    type Type = *const c_char;

    fn address(&self, object: Self::Ref) -> usize {
        object.addr().get()
    }

    #[inline(always)]
    fn increment(&self, object: Self::Ref) {
        // SAFETY: Generated code passes live objects, from a thread that is attached.
        unsafe { ffi::Py_INCREF(object.as_ptr().cast()) }
    }

    #[inline(always)]
    fn decrement(&self, object: Self::Ref) {
        // SAFETY: As above; and it owns this reference.
        unsafe { ffi::Py_DECREF(object.as_ptr().cast()) }
    }

    #[inline(always)]
    fn type_of(&self, object: Self::Ref) -> Self::Type {
        // SAFETY: As above.
        unsafe { type_names::lasting_name(ffi::Py_TYPE(object.as_ptr().cast())) }
    }

    fn type_name(&self, name: Self::Type) -> String {
        // SAFETY: `lasting_name` gives a string that is never freed.
        unsafe { CStr::from_ptr(name) }.to_string_lossy().into()
    }

    fn report(&self, report: &Report, is_new: bool) {
        if !self.reports {
            return;
        }
        HAS_FAULTS.store(true, Relaxed);
        watcher::broadcast(report);
        children::log_fault(report, is_new);
        // Late in shutdown there is no `sys.stdout`, and no Python to print with.
        if is_new && !call_listeners(|py, (on_report, _)| on_report.call1(py, (report.to_json(),)))
        {
            let text =
                if PRINTS_JSON.load(Relaxed) { report.to_json() } else { report.to_string() };
            let _ = writeln!(io::stdout(), "{text}");
        }
    }

    fn log(&self, event: Event) -> Option<Event> {
        let action = if event.action == Action::Regref { "regref" } else { "delref" };
        call_listeners(|py, (_, on_event)| {
            on_event.call1(py, ((event.line, action, event.address.unwrap_or(0)),))
        });
        None
    }
}

// SAFETY: With a GIL, generated code holds it for every call, and `type_of` never releases it.
unsafe impl TableHost for CPython {
    const HAS_GLOBAL_LOCK: bool = !cfg!(Py_GIL_DISABLED);

    #[inline(always)]
    fn nanny() -> &'static Nanny<Self> {
        &NANNY
    }

    #[inline(always)]
    fn quick_type_of(object: NonNull<c_void>) -> Option<*const c_char> {
        // SAFETY: Generated code passes live objects, from a thread that is attached.
        unsafe { type_names::static_name(ffi::Py_TYPE(object.as_ptr().cast())) }
    }

    #[inline(always)]
    fn begin_call(file: *const c_char) {
        children::count_call();
        modules::note(file);
    }
}

/// Calls into Python, leaving a pending exception just as it was. Says whether that worked.
fn call_listeners(call: impl FnOnce(Python<'_>, &Listeners) -> PyResult<Py<PyAny>>) -> bool {
    let worked = Python::try_attach(|py| {
        let listeners = lock(&LISTENERS).clone();
        let Some(listeners) = listeners else { return false };
        let [mut class, mut value, mut traceback] = [std::ptr::null_mut(); 3];
        // SAFETY: The thread is attached, and what is fetched is restored, once. Unlike
        // `PyErr::take`, this neither normalizes the exception nor acts on its class.
        #[allow(deprecated, reason = "its successor is not in Python 3.11")]
        unsafe {
            ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
            let result = call(py, &listeners).map(drop);
            // Ctrl-C that lands in the listener belongs to the program.
            if result
                .as_ref()
                .is_err_and(|it| it.is_instance_of::<pyo3::exceptions::PyKeyboardInterrupt>(py))
            {
                ffi::PyErr_SetInterrupt();
            }
            let worked = result.is_ok();
            drop(result);
            ffi::PyErr_Restore(class, value, traceback);
            worked
        }
    });
    worked == Some(true)
}
