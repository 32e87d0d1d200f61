//! Telling Python of code, and of threads, that a call brings in for the first time.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use jitkit_memprof::CodeId;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::exclusive::Exclusive;
use crate::memprof::bytes::thread::Thread;
use crate::memprof::running;

/// A program can make up file names without end.
const MAX_FOREIGN_FILES: usize = 10_000;

type Callback = Option<Arc<Py<PyAny>>>;

static IS_DISCOVERING: AtomicBool = AtomicBool::new(false);
static DISCOVERY: Exclusive<Discovery> = Exclusive::new(Discovery::new(None));
static GREETING: AtomicU32 = AtomicU32::new(0);
static GREET: Exclusive<Callback> = Exclusive::new(None);

struct Discovery {
    ask: Callback,
    /// The names of the files that hold nothing to measure, by their addresses.
    foreign_files: FxHashMap<usize, Py<PyAny>>,
    /// The addresses of the code in all other files that `ask` has been called with.
    known: FxHashSet<usize>,
}

impl Discovery {
    const fn new(ask: Callback) -> Self {
        let foreign_files = FxHashMap::with_hasher(FxBuildHasher);
        Self { ask, foreign_files, known: FxHashSet::with_hasher(FxBuildHasher) }
    }
}

/// Calls `ask` with each piece of code before it first runs, or stops doing so. `ask` returns whether
/// it wants to hear of more code from that file.
#[pyfunction]
pub(crate) fn memprof_discover(py: Python<'_>, ask: Option<Py<PyAny>>) {
    IS_DISCOVERING.store(ask.is_some(), Relaxed);
    drop(DISCOVERY.with(py, |state| std::mem::replace(state, Discovery::new(ask.map(Arc::new)))));
}

/// Calls `greet` on this thread now, and on each other at its next call; or stops doing so.
#[pyfunction]
pub(crate) fn memprof_greet_threads(py: Python<'_>, greet: Option<Py<PyAny>>) -> PyResult<()> {
    drop(GREET.with(py, |current| std::mem::replace(current, greet.map(Arc::new))));
    GREETING.fetch_add(1, Relaxed);
    Thread::with(|thread| self::greet(py, thread))
}

/// The code at `address` is about to be freed.
#[pyfunction]
pub(crate) fn memprof_forget_code(py: Python<'_>, address: usize) {
    DISCOVERY.with(py, |state| state.known.remove(&address));
    running::with(Some(py), |all| all.forget_code(CodeId(address as u64)));
}

/// `code` is about to run. An error is one that the program must see, such as Ctrl-C.
#[inline(always)]
pub(super) fn introduce(thread: &Thread, code: &Bound<'_, PyAny>) -> PyResult<()> {
    let is_ungreeted = thread.greeting.get() != GREETING.load(Relaxed);
    if !is_ungreeted && !IS_DISCOVERING.load(Relaxed) {
        return Ok(());
    }
    let introduced = thread.muted(|| {
        if is_ungreeted {
            greet(code.py(), thread)?;
        }
        discover(code)
    });
    // An `Exception` here is a `RecursionError` or a `MemoryError`. The next call tries again.
    introduced.or_else(|error| {
        if error.is_instance_of::<PyException>(code.py()) { Ok(()) } else { Err(error) }
    })
}

#[cold]
fn greet(py: Python<'_>, thread: &Thread) -> PyResult<()> {
    // Mark the thread first, since running `greet` reports a call too.
    let before = thread.greeting.replace(GREETING.load(Relaxed));
    let greeted = GREET.with(py, |it| it.clone()).map(|greet| greet.call0(py)).transpose();
    greeted.map(drop).inspect_err(|_| thread.greeting.set(before))
}

#[inline]
fn discover(code: &Bound<'_, PyAny>) -> PyResult<()> {
    let (py, address) = (code.py(), code.as_ptr().addr());
    if DISCOVERY.with(py, |state| state.ask.is_none() || state.known.contains(&address)) {
        return Ok(());
    }
    let file = code.getattr(intern!(py, "co_filename"))?;
    let name = file.as_ptr().addr();
    let ask = DISCOVERY
        .with(py, |state| (!state.foreign_files.contains_key(&name)).then(|| state.ask.clone()));
    let Some(Some(ask)) = ask else { return Ok(()) };
    let wants_more = ask.bind(py).call1((code,))?.is_truthy()?;
    let forgotten = DISCOVERY.with(py, |state| {
        let is_full = state.foreign_files.len() >= MAX_FOREIGN_FILES;
        let forgotten = is_full.then(|| std::mem::take(&mut state.foreign_files));
        match wants_more {
            true => _ = state.known.insert(address),
            false => _ = state.foreign_files.entry(name).or_insert_with(|| file.clone().unbind()),
        }
        forgotten
    });
    drop(forgotten);
    Ok(())
}
