//! The two-step call: ask first, and save later.
//!
//! [`Store::lookup`](crate::Store::lookup) gives an [`Entry`] to accept or reject, or a [`Pending`]
//! compile to save or refuse. A [`Search`] is the same call with options, and can be taken one
//! [`Step`] at a time, so that the host's code never runs under the cache's stack frames.

mod explain;
mod lock;
mod pending;
mod publish;
mod report;
mod request;
mod search;
mod stopwatch;
mod upload;
mod walk;

pub use pending::Pending;
pub(crate) use search::Purpose;
pub use search::{Entry, Lookup, Question, Search, Step};
pub use upload::Upload;
