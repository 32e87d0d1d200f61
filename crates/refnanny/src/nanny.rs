//! The checker of one runtime: what all its contexts share.

use std::collections::BTreeMap;
use std::ops::DerefMut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::findings::Findings;
use crate::ledger::{Balance, Ledger, distinct};
use crate::{Action, Context, Event, Fault, FaultKind, Host, Report};

/// Makes [`Context`]s, and folds what they find. It can be a `static`.
#[derive(Debug)]
pub struct Nanny<H> {
    host: H,
    loglevel: AtomicU32,
    reflog: Mutex<Vec<Event>>,
    findings: Mutex<Findings>,
    /// The table's finished contexts, where the host has a global lock.
    pub(crate) spares: AtomicPtr<()>,
}

impl<H: Host> Nanny<H> {
    /// A checker for `host`.
    pub const fn new(host: H) -> Self {
        Self {
            host,
            loglevel: AtomicU32::new(0),
            reflog: Mutex::new(Vec::new()),
            findings: Mutex::new(Findings::new()),
            spares: AtomicPtr::new(std::ptr::null_mut()),
        }
    }

    /// The runtime.
    pub fn host(&self) -> &H {
        &self.host
    }

    /// Starts checking a call of `function`, which begins at `line` of `file`.
    pub fn context(&self, function: &str, file: &str, line: u32) -> Context<'_, H> {
        Context::new(self, function, file, line)
    }

    /// A report for each function that has had faults, with the repeats of all its calls folded.
    pub fn findings(&self) -> Vec<Report> {
        lock(&self.findings).reports()
    }

    /// Forgets the findings, as a forked child should, so that each fault is new again.
    pub fn clear_findings(&self) {
        *lock(&self.findings) = Findings::new();
    }

    /// The log level.
    #[inline(always)]
    pub fn loglevel(&self) -> u32 {
        self.loglevel.load(Relaxed)
    }

    /// Above zero, every event is logged, and the reflog grows until it is taken.
    pub fn set_loglevel(&self, level: u32) {
        self.loglevel.store(level, Relaxed);
    }

    /// Takes the events that have been logged.
    pub fn take_reflog(&self) -> Vec<Event> {
        std::mem::take(&mut lock(&self.reflog))
    }

    /// `ledger` is asked for only after the host has been called, since the host may re-enter.
    #[inline(always)]
    pub(crate) fn regref<L>(&self, ledger: impl FnOnce() -> L, object: Option<H::Ref>, line: u32)
    where
        L: DerefMut<Target = Ledger<H::Type>>,
    {
        self.log(Action::Regref, object, line);
        match object {
            Some(object) => {
                ledger().acquire(self.host.address(object), line, || self.host.type_of(object))
            }
            None => ledger().null(line),
        }
    }

    #[inline(always)]
    pub(crate) fn delref<L>(
        &self,
        ledger: impl FnOnce() -> L,
        object: Option<H::Ref>,
        line: u32,
    ) -> bool
    where
        L: DerefMut<Target = Ledger<H::Type>>,
    {
        self.log(Action::Delref, object, line);
        let Some(object) = object else {
            ledger().null(line);
            return false;
        };
        ledger().release(self.host.address(object), line)
    }

    #[inline(always)]
    fn log(&self, action: Action, object: Option<H::Ref>, line: u32) {
        if self.loglevel() > 0 {
            self.log_event(Event { line, action, address: object.map(|it| self.host.address(it)) });
        }
    }

    #[cold]
    #[inline(never)]
    fn log_event(&self, event: Event) {
        if let Some(event) = self.host.log(event) {
            lock(&self.reflog).push(event);
        }
    }

    /// Turns a call's faults into its report, and tells the host.
    #[cold]
    pub(crate) fn report(
        &self,
        function: &str,
        file: &str,
        line: u32,
        balance: Balance<H::Type>,
    ) -> Report {
        let mut faults: BTreeMap<FaultKind, u64> = balance.faults;
        for leak in balance.leaks {
            let (type_name, acquired) = (self.host.type_name(leak.type_), distinct(leak.lines));
            *faults.entry(FaultKind::Leak { type_name, acquired }).or_default() += leak.count;
        }
        let faults = faults.into_iter().map(|(kind, count)| Fault { kind, count }).collect();
        let report =
            Report { function: function.into(), file: file.into(), line, calls: 1, faults };
        let is_new = lock(&self.findings).add(&report);
        self.host.report(&report, is_new);
        report
    }
}

/// A panic in the host leaves nothing half done that matters more than going on.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
