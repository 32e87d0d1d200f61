//! A hook, and the slot that it goes into.

use std::ffi::CStr;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::AtomicUsize;

use super::objects::Object;

/// A function, and what stands in for it.
#[derive(Clone, Copy)]
pub(super) struct Hook {
    pub(super) real: usize,
    pub(super) ours: usize,
}

/// A word of an object's data through which it calls a function.
pub(super) struct Slot {
    pub(super) address: usize,
    pub(super) hook: Hook,
    /// Whether it may hold the object's own stub, which looks the function up at its first call.
    pub(super) is_lazy: bool,
}

/// How a module of hooks finds the functions that they stand in for.
pub(super) type Find = fn(&CStr) -> Option<usize>;

/// The word at `address`, which must be among an object's data.
pub(super) fn word<'a>(_: &Object<'a>, address: usize) -> &'a AtomicUsize {
    // SAFETY: The object stays loaded while it is visited.
    unsafe { AtomicUsize::from_ptr(with_exposed_provenance_mut(address)) }
}

/// Pairs each of our functions with the real one of its name, where the process has that.
pub(super) fn named(
    find: Find,
    ours: impl IntoIterator<Item = (&'static CStr, *const ())>,
) -> Vec<(&'static CStr, Hook)> {
    let hook = |(name, ours): (_, *const ())| {
        Some((name, Hook { real: find(name)?, ours: ours.expose_provenance() }))
    };
    ours.into_iter().filter_map(hook).collect()
}
