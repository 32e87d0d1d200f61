//! What each thread keeps: the slabs that it has borrowed, and its own share of the counts.

use std::cell::RefCell;

use super::declaration::Declaration;
use super::registry;
use super::slab::Slab;
use crate::{FamilyStats, Snapshot};

/// Keeps the slab that `lend` gives until this thread ends. There is none for a thread that counts
/// in a destructor, after it has given its slabs back.
pub(super) fn borrow_slab(
    family: &'static Declaration,
    lend: impl FnOnce() -> &'static Slab,
) -> Option<&'static Slab> {
    let borrow = |thread: &RefCell<Thread>| {
        let slab = lend();
        thread.borrow_mut().loans.push(Loan { family, slab, inherited: slab.read() });
        family.slot.with(|slot| slot.set(Some(slab)));
        slab
    };
    THREAD.try_with(borrow).ok()
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

#[derive(Default)]
struct Thread {
    loans: Vec<Loan>,
    /// How many calls of `thread_delta` are under way.
    measuring: usize,
    /// What this thread has added to the shared table during those.
    tabled: Snapshot,
}

struct Loan {
    family: &'static Declaration,
    slab: &'static Slab,
    /// What earlier threads had counted in it.
    inherited: FamilyStats,
}

impl Thread {
    fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.tabled.clone();
        for Loan { slab, inherited, .. } in &self.loans {
            let mut own = slab.read();
            own -= inherited;
            *snapshot.family_mut(slab.family) += &own;
        }
        snapshot
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        for Loan { family, slab, .. } in self.loans.drain(..) {
            let _ = family.slot.try_with(|slot| slot.set(None));
            registry::lock().take_back(slab);
        }
    }
}

/// Repeats an update of the shared table for this thread's `thread_delta`, if one is under way.
pub(super) fn mirror(family: &str, update: impl FnOnce(&mut FamilyStats)) {
    let _ = THREAD.try_with(|thread| {
        let mut thread = thread.borrow_mut();
        if thread.measuring > 0 {
            update(thread.tabled.family_mut(family));
        }
    });
}

pub(crate) fn thread_delta<T>(work: impl FnOnce() -> T) -> (T, Snapshot) {
    /// Ends the measurement even if the work panics.
    struct Measuring;

    impl Drop for Measuring {
        fn drop(&mut self) {
            THREAD.with_borrow_mut(|thread| {
                thread.measuring -= 1;
                if thread.measuring == 0 {
                    thread.tabled = Snapshot::default();
                }
            });
        }
    }

    THREAD.with_borrow_mut(|thread| thread.measuring += 1);
    let _measuring = Measuring;
    let before = THREAD.with_borrow(Thread::snapshot);
    let result = work();
    (result, THREAD.with_borrow(Thread::snapshot) - &before)
}

/// Goes with clearing the registry in a forked child.
#[cfg(unix)]
pub(super) fn clear() {
    let _ = THREAD.try_with(|thread| {
        let mut thread = thread.borrow_mut();
        thread.tabled = Snapshot::default();
        thread.loans.iter_mut().for_each(|loan| loan.inherited = FamilyStats::default());
    });
}
