//! CPython as a host of the memory profiler.
//!
//! [`bytes`] counts what each thread allocates, [`events`] hears of its calls and lines, and
//! [`recorder`] gives both to each profiler that is running.

pub(crate) mod bytes;
pub(crate) mod events;
pub(crate) mod profile;
pub(crate) mod recorder;
mod resident;
