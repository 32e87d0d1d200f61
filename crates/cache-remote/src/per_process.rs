//! State that a forked child must not share with its parent.

use std::sync::OnceLock;
use std::{mem, process};

/// A value that each process makes for itself.
///
/// A child inherits its parent's sockets and held locks, but not its threads. So the parent's
/// value is neither used nor dropped there.
#[derive(Debug)]
pub struct PerProcess<T>(OnceLock<Box<Generation<T>>>);

#[derive(Debug)]
struct Generation<T> {
    process: u32,
    /// `None` only while it is dropped.
    value: Option<T>,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    /// No value yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// This process's value.
    pub fn get_or_init(&self, init: impl FnOnce() -> T) -> &T {
        let process = process::id();
        let mut slot = self;
        // Each fork appends a generation. Only the last can belong to this process, even if an
        // earlier one has the same process id, since ids are reused.
        while let Some(older) = slot.0.get()
            && (older.process != process || older.child.0.get().is_some())
        {
            slot = &older.child;
        }
        if slot.0.get().is_none() {
            // Run `init` outside the cell, so that a fork during it does not leave the child a
            // half-initialized cell. If two threads get here at once, one value is dropped.
            let _ = slot.0.set(Box::new(Generation {
                process,
                value: Some(init()),
                child: Self::new(),
            }));
        }
        slot.0.get().and_then(|ours| ours.value.as_ref()).expect("it was just set")
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for Generation<T> {
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(self.value.take());
        }
    }
}
