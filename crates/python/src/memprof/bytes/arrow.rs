//! Reading the two counters of Arrow's memory pool, which has no hook.

#![expect(unsafe_code, reason = "the counters belong to a C++ object")]

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicPtr};

use pyo3::prelude::*;

/// The pool's count of the bytes that are in use; null while Arrow is not counted.
static IN_USE: AtomicPtr<AtomicI64> = AtomicPtr::new(null_mut());
/// Its count of all the bytes that it has handed out.
static TOTAL: AtomicPtr<AtomicI64> = AtomicPtr::new(null_mut());
/// How many bytes some thread has been charged for.
static CHARGED_ALLOCATED: AtomicI64 = AtomicI64::new(0);
static CHARGED_FREED: AtomicI64 = AtomicI64::new(0);

/// Starts following the counters at these addresses, which must stay valid for good.
#[pyfunction]
pub(crate) fn memprof_count_arrow(in_use: usize, total: usize) {
    TOTAL.store(with_exposed_provenance_mut(total), Relaxed);
    let in_use = with_exposed_provenance_mut(in_use);
    if let Some((allocated, freed)) = read(in_use) {
        CHARGED_ALLOCATED.store(allocated, Relaxed);
        CHARGED_FREED.store(freed, Relaxed);
        IN_USE.store(in_use, Release);
    }
}

pub(super) fn stop() {
    IN_USE.store(null_mut(), Relaxed);
}

/// The bytes that the pool has freed and allocated since any thread last asked, if it has.
#[inline]
pub(super) fn poll() -> Option<(u64, u64)> {
    let (allocated, freed) = read(IN_USE.load(Acquire))?;
    let has_moved =
        allocated > CHARGED_ALLOCATED.load(Relaxed) || freed > CHARGED_FREED.load(Relaxed);
    has_moved.then(|| claim(allocated, freed))
}

/// The bytes that have been allocated and freed. The pool raises `IN_USE` first, so a reading in
/// the middle of an allocation is only late.
#[inline]
fn read(in_use: *mut AtomicI64) -> Option<(i64, i64)> {
    // SAFETY: Both are null or the addresses of atomics that outlive the interpreter.
    let (in_use, total) = unsafe { (in_use.as_ref()?, TOTAL.load(Relaxed).as_ref()?) };
    let allocated = total.load(Acquire);
    Some((allocated, allocated.wrapping_sub(in_use.load(Acquire))))
}

#[cold]
fn claim(allocated: i64, freed: i64) -> (u64, u64) {
    let advance = |charged: &AtomicI64, now: i64| {
        now.saturating_sub(charged.fetch_max(now, Relaxed)).max(0).unsigned_abs()
    };
    (advance(&CHARGED_FREED, freed), advance(&CHARGED_ALLOCATED, allocated))
}
