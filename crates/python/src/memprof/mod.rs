//! CPython as a host of the memory profiler.
//!
//! [`bytes`] counts what each thread allocates, [`events`] hears of its calls and lines, and
//! [`running`] gives both to each [`recording`]. [`counting`] switches the first on and off, and
//! [`saver`] writes a recording out while it runs.

pub(crate) mod bytes;
mod clock;
pub(crate) mod counting;
pub(crate) mod events;
#[cfg(unix)]
mod fork;
pub(crate) mod profile;
pub(crate) mod recorder;
mod recording;
mod renewable;
pub(crate) mod reserve;
mod resident;
mod running;
pub(crate) mod saver;
#[cfg(unix)]
mod signals;
