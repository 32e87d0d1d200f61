//! The check of one call, for hosts that are written in Rust.

use std::fmt;
use std::sync::Mutex;

use crate::ledger::Ledger;
use crate::nanny::lock;
use crate::{Host, Nanny, Report};

/// The references that one call has acquired and not yet released. Several threads may share it.
///
/// `None` stands for a null argument, which is a fault. A context that is dropped without
/// [`end`](Self::end), as by a panic, reports all the same.
pub struct Context<'a, H: Host> {
    nanny: &'a Nanny<H>,
    function: String,
    file: String,
    line: u32,
    ledger: Mutex<Ledger<H::Type>>,
}

impl<'a, H: Host> Context<'a, H> {
    pub(crate) fn new(nanny: &'a Nanny<H>, function: &str, file: &str, line: u32) -> Self {
        let ledger = Mutex::new(Ledger::new());
        Self { nanny, function: function.into(), file: file.into(), line, ledger }
    }

    /// Records a reference that was acquired, as from a function that returns a new one.
    pub fn regref(&self, object: Option<H::Ref>, line: u32) {
        self.nanny.regref(|| lock(&self.ledger), object, line);
    }

    /// Records a reference that was given away, and returns whether it was held.
    pub fn delref(&self, object: Option<H::Ref>, line: u32) -> bool {
        self.nanny.delref(|| lock(&self.ledger), object, line)
    }

    /// Increments the object's count, and records the reference.
    pub fn incref(&self, object: Option<H::Ref>, line: u32) {
        if let Some(object) = object {
            self.nanny.host().increment(object);
        }
        self.regref(object, line);
    }

    /// Records a release, and decrements the object's count only if the reference was held.
    pub fn decref(&self, object: Option<H::Ref>, line: u32) {
        if self.delref(object, line)
            && let Some(object) = object
        {
            self.nanny.host().decrement(object);
        }
    }

    /// Ends the call. If it had faults, the host hears of them, and they are returned.
    pub fn end(self) -> Option<Report> {
        self.close()
    }

    fn close(&self) -> Option<Report> {
        let balance = lock(&self.ledger).close()?;
        Some(self.nanny.report(&self.function, &self.file, self.line, balance))
    }
}

impl<H: Host> Drop for Context<'_, H> {
    fn drop(&mut self) {
        self.close();
    }
}

impl<H: Host> fmt::Debug for Context<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({}, {}:{})", self.function, self.file, self.line)
    }
}
