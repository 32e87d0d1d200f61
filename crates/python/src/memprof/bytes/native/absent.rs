//! A platform on which libraries cannot be hooked. The resident size stands in for them.

use super::thread::Thread;

pub(super) fn start() -> bool {
    false
}

pub(super) fn stop() {}

pub(super) fn forget() {}

#[cfg(unix)]
pub(in crate::memprof) fn hold() -> impl Sized {}

#[cfg(unix)]
pub(super) fn renew() {}

pub(in crate::memprof) fn at_event(_: &Thread, _: &'static super::meter::Meter) {}

pub(in crate::memprof) fn count_touched_pages() {}
