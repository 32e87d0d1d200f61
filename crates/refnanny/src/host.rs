//! What the checker needs from a runtime.

use std::io::{self, Write};

use crate::Report;

/// A runtime that counts references.
///
/// [`address`](Self::address) and [`type_of`](Self::type_of) must not use the checker. The other
/// methods may: a decrement can run a finalizer that is checked too.
pub trait Host {
    /// A reference to an object. It is never null.
    type Ref: Copy;
    /// What is noted of an object's type when it is acquired. It must outlive the object.
    type Type: Copy;

    /// What tells this object from others. It must not look into the object, which may be gone.
    fn address(&self, object: Self::Ref) -> usize;

    /// The real increment.
    fn increment(&self, object: Self::Ref);

    /// The real decrement.
    fn decrement(&self, object: Self::Ref);

    /// Notes the type of a live object. It runs at most acquisitions, so it should be quick.
    fn type_of(&self, object: Self::Ref) -> Self::Type;

    /// Names a type, for a report.
    fn type_name(&self, noted: Self::Type) -> String;

    /// Hears of a call that had faults. `is_new` is false if earlier calls had all the same ones.
    /// By default, a new report goes to standard error.
    fn report(&self, report: &Report, is_new: bool) {
        if is_new {
            let _ = writeln!(io::stderr(), "{report}");
        }
    }

    /// Hears of each event while the [log level](crate::Nanny::set_loglevel) is above zero. What
    /// it returns is kept in the [reflog](crate::Nanny::take_reflog).
    fn log(&self, event: Event) -> Option<Event> {
        Some(event)
    }

    /// Hears of a panic that was kept from unwinding into C. By default it goes to standard error.
    fn internal_failure(&self, message: &str) {
        let _ = writeln!(io::stderr(), "refnanny failed, and goes on: {message}");
    }
}

/// One acquisition or release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its line.
    pub line: u32,
    /// Which of the two it is.
    pub action: Action,
    /// The object's address, unless the argument was null.
    pub address: Option<usize>,
}

/// What an [`Event`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// A reference was acquired.
    Regref,
    /// A reference was released.
    Delref,
}
