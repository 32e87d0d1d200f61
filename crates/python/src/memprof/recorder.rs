//! One profiler's counts, and the way from an event to each profiler that is running.

use std::sync::Arc;

use jitkit_memprof::{Change, CodeId, CodeMap, Function, Stack, Suspended};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCode;
use rustc_hash::FxHashMap;

use super::bytes::meter::Meter;
use super::profile::MemoryProfile;
use super::resident;
use crate::exclusive::Exclusive;

static RUNNING: Exclusive<Vec<Arc<Exclusive<State>>>> = Exclusive::new(Vec::new());

/// A generator or a coroutine is known by the address of its frame object.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Call,
    Line(u32),
    Leave,
    Suspend(usize),
    Resume(usize),
}

/// Gives the thread's bytes so far, and then the event, to each profiler that is running.
#[inline]
pub(super) fn report(py: Python<'_>, meter: &Meter, code: *mut ffi::PyObject, event: Event) {
    for_each_running(py, meter, |state, thread| state.handle(thread, id(code), event));
}

#[inline]
fn for_each_running(py: Python<'_>, meter: &Meter, mut action: impl FnMut(&mut State, usize)) {
    let change = meter.take();
    RUNNING.with(py, |running| {
        for state in running {
            state.with(py, |state| {
                let thread = state.find(meter.thread());
                if state.gauge.is_none() {
                    state.threads[thread].stack.account(change);
                }
                action(state, thread);
            });
        }
    });
}

fn id(code: *mut ffi::PyObject) -> CodeId {
    CodeId(code.addr() as u64)
}

#[derive(Default)]
struct State {
    map: CodeMap,
    /// For a profiler that reads the resident size instead of counting.
    gauge: Option<Gauge>,
    threads: Vec<Thread>,
    /// A generator that dies unseen leaves its entry until the address is used again.
    suspended: FxHashMap<usize, Suspended>,
}

struct Gauge {
    include_children: bool,
}

#[derive(Default)]
struct Thread {
    id: usize,
    stack: Stack,
    /// The gauge at its last event.
    level: u64,
}

impl State {
    /// A thread that is in no measured call has no state, so its place can go to another.
    #[inline]
    fn find(&mut self, id: usize) -> usize {
        self.threads.iter().position(|it| it.id == id).unwrap_or_else(|| {
            let idle = self.threads.iter().position(|it| it.stack.is_empty());
            let index = idle.unwrap_or_else(|| {
                self.threads.push(Thread::default());
                self.threads.len() - 1
            });
            self.threads[index].id = id;
            index
        })
    }

    #[inline]
    fn handle(&mut self, thread: usize, code: CodeId, event: Event) {
        if self.gauge.is_some() && self.map.contains(code) {
            self.read_gauge(thread);
        }
        let (stack, map) = (&mut self.threads[thread].stack, &mut self.map);
        match event {
            Event::Call => stack.call(map, code),
            Event::Line(line) => stack.line(map, code, line),
            Event::Leave => stack.leave(map, code),
            Event::Suspend(frame) => {
                self.suspended.extend(stack.suspend(map, code).map(|it| (frame, it)));
            }
            Event::Resume(frame) => match self.suspended.remove(&frame) {
                Some(suspended) if suspended.code() == code => stack.resume(map, suspended),
                _ => stack.call(map, code),
            },
        }
    }

    fn read_gauge(&mut self, thread: usize) {
        if let Some(Gauge { include_children }) = self.gauge {
            let (thread, level) = (&mut self.threads[thread], resident::size(include_children));
            thread.stack.account(Change::between(thread.level, level));
            thread.level = level;
        }
    }
}

/// The native half of a `Profiler`, which keeps the code objects alive.
#[pyclass(frozen, module = "jitkit._native")]
pub(crate) struct MemoryRecorder(Arc<Exclusive<State>>);

#[pymethods]
impl MemoryRecorder {
    #[new]
    fn new(resident: bool, include_children: bool) -> Self {
        let gauge = resident.then_some(Gauge { include_children });
        Self(Arc::new(Exclusive::new(State { gauge, ..State::default() })))
    }

    fn register(
        &self,
        code: &Bound<'_, PyCode>,
        nested: Vec<Bound<'_, PyCode>>,
        place: (String, String, u32),
        last_line: Option<u32>,
        source: Vec<String>,
    ) {
        let (name, file, first_line) = place;
        let function = Function::new(name, file, first_line).with_source(source);
        let function = last_line.into_iter().fold(function, Function::through);
        let nested = nested.iter().map(|it| id(it.as_ptr()));
        self.0
            .with(code.py(), |it| it.map.register_with_nested(id(code.as_ptr()), nested, function));
    }

    fn start(&self, py: Python<'_>) {
        RUNNING.with(py, |running| {
            if !running.iter().any(|it| Arc::ptr_eq(it, &self.0)) {
                running.push(self.0.clone());
            }
        });
    }

    /// Ends the hits that are still running. What other threads have allocated since their last
    /// event is out of reach.
    fn stop(&self, py: Python<'_>) {
        Meter::with(|meter| {
            for_each_running(py, meter, |state, thread| {
                if !state.threads[thread].stack.is_empty() {
                    state.read_gauge(thread);
                }
            });
        });
        RUNNING.with(py, |running| running.retain(|it| !Arc::ptr_eq(it, &self.0)));
        self.0.with(py, |state| {
            state.threads.drain(..).for_each(|mut it| it.stack.leave_all(&mut state.map));
        });
    }

    fn profile(&self, py: Python<'_>) -> MemoryProfile {
        MemoryProfile(self.0.with(py, |state| state.map.profile()))
    }
}
