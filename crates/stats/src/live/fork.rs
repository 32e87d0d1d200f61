//! The handlers that `fork` runs, so that a child starts from zero with the registry unlocked.

use std::cell::Cell;
use std::sync::MutexGuard;

use super::registry::{self, Registry};
use super::thread;

thread_local! {
    /// Held across the fork, so that the child gets the registry whole and unlocked.
    static HELD: Cell<Option<MutexGuard<'static, Registry>>> = const { Cell::new(None) };
}

pub(super) extern "C" fn prepare() {
    let _ = HELD.try_with(|held| held.set(Some(registry::lock())));
}

pub(super) extern "C" fn in_parent() {
    let _ = HELD.try_with(Cell::take);
}

/// What was counted so far is the parent's to report.
pub(super) extern "C" fn in_child() {
    if let Ok(Some(mut registry)) = HELD.try_with(Cell::take) {
        registry.clear();
        thread::clear();
    }
}
