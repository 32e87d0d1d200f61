//! The two-step call: ask first, and save later.
//!
//! [`Store::lookup`](crate::Store::lookup) gives an [`Entry`] to accept or reject, or a [`Pending`]
//! compile to save or refuse. A [`Search`] is the same call with options, and can be taken one
//! [`Step`] at a time, so that the host's code never runs under the cache's stack frames.

mod entry;
mod explain;
mod lock;
mod pending;
mod publish;
mod question;
mod request;
mod search;
mod stopwatch;
mod upload;
mod walk;

pub use entry::Entry;
pub use pending::Pending;
pub use question::Question;
pub(crate) use search::Purpose;
pub use search::{Lookup, Search, Step};
pub use upload::Upload;
