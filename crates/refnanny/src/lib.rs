//! Checks reference counting, scope by scope, for any runtime that counts references.
//!
//! A function that borrows its arguments must release every reference that it acquires, and no
//! other. A [`Context`] keeps that account for one call, and reports what is wrong at its end.
//!
//! ```
//! use jitkit_refnanny::{Host, Nanny};
//!
//! struct Runtime;
//!
//! impl Host for Runtime {
//!     type Ref = usize;
//!     type Type = &'static str;
//!
//!     fn address(&self, object: usize) -> usize { object }
//!     fn increment(&self, _: usize) {}
//!     fn decrement(&self, _: usize) {}
//!     fn type_of(&self, _: usize) -> &'static str { "list" }
//!     fn type_name(&self, name: &'static str) -> String { name.into() }
//! }
//!
//! let nanny = Nanny::new(Runtime);
//! let context = nanny.context("append", "list.c", 10);
//! context.incref(Some(0x1000), 12);
//! let report = context.end().expect("a leak");
//! assert!(report.to_string().contains("(1) acquired on lines: 12 [list]"));
//! ```
//!
//! Generated C code uses it through a [`RefNannyApi`], the table that Cython's code expects. A
//! runtime that is written in C links this crate's shared library: see `include/refnanny.h`.

mod c_host;
mod context;
mod findings;
mod held;
mod host;
mod ledger;
mod nanny;
mod report;
mod table;

pub use context::Context;
pub use host::{Action, Event, Host};
pub use nanny::Nanny;
pub use report::{Fault, FaultKind, Report};
pub use table::{RefNannyApi, TableHost};
