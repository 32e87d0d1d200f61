//! Who may write to the cache. Entries are executable code, so whoever can write one can run code
//! as its reader. A `Policy` makes files with the right modes, and refuses those that lack them.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod platform;

pub(super) use platform::Policy;
