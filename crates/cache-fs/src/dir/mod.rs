//! The directory backend: one immutable file for each record, and no index but the listing.

mod age;
mod backend;
mod evict;
mod file_size;
mod folder;
#[cfg(unix)]
mod fork;
mod limit;
mod lock;
mod maintenance;
mod map;
mod options;
mod outbox;
mod read;
mod retry;
mod sweep;
mod tally;
mod trust;
mod usage;
mod write;

pub use backend::DirBackend;
pub use folder::Listed;
pub use maintenance::{Collected, Draft, Gc, Maintenance};
pub use options::DirOptions;
pub use outbox::DirOutbox;
pub use usage::Usage;
