//! The fast path: an increment in this thread's slab, which is borrowed at the first one.

use super::declaration::Declaration;
use super::slab::{Slab, Slot};
use super::{process, table, thread};
use crate::Counter;

#[inline(always)]
pub(crate) fn add(family: &'static Declaration, counter: Counter, count: u64) {
    match family.slot.with(Slot::get) {
        Some(slab) => slab.add(counter, count),
        None => add_first(family, counter, count),
    }
}

#[inline(always)]
pub(crate) fn fail(family: &'static Declaration, reason: usize) {
    match family.slot.with(Slot::get).or_else(|| borrow_slab(family)) {
        Some(slab) => slab.fail(reason),
        None => table::fail_slowly(family.name, family.reasons[reason]),
    }
}

#[cold]
#[inline(never)]
fn add_first(family: &'static Declaration, counter: Counter, count: u64) {
    match borrow_slab(family) {
        Some(slab) => slab.add(counter, count),
        None => table::add_slowly(family.name, counter, count),
    }
}

#[cold]
fn borrow_slab(family: &'static Declaration) -> Option<&'static Slab> {
    thread::borrow_slab(family, || process::registry().lend(family))
}
