//! What libraries declare to tracemalloc.
//!
//! Nearly all of that has just been counted as a block, or lies in a mapping. The rest is memory that
//! no hook could see, such as a GPU's.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_uint};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jitkit_memprof::live::Block;

use super::hook::{self, Find, Hook};
use super::{is_on, pages};
use crate::lock;
use crate::memprof::bytes::books::{self, Books};
use crate::memprof::bytes::thread::Thread;
use crate::memprof::renewable::Renewable;

/// By domain and address.
static DECLARED: Renewable<Mutex<BTreeMap<(c_uint, usize), Block>>> =
    Renewable::new(Mutex::new(BTreeMap::new()));
static HAS_ANY: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn PyTraceMalloc_Track(domain: c_uint, address: usize, size: usize) -> c_int;
    fn PyTraceMalloc_Untrack(domain: c_uint, address: usize) -> c_int;
}

pub(super) fn hooks(find: Find) -> Vec<(&'static CStr, Hook)> {
    let all =
        [(c"PyTraceMalloc_Track", track as *const ()), (c"PyTraceMalloc_Untrack", untrack as _)];
    hook::named(find, all)
}

/// # Safety
///
/// As for [`Renewable::renew`].
pub(super) unsafe fn renew() {
    // SAFETY: As promised.
    unsafe { DECLARED.renew(Mutex::default()) };
}

pub(super) fn forget() {
    lock(&DECLARED).clear();
    HAS_ANY.store(false, Relaxed);
}

unsafe extern "C" fn track(domain: c_uint, address: usize, size: usize) -> c_int {
    Thread::with(|thread| {
        if is_on() && !thread.is_hidden() && address != thread.latest() {
            thread.hidden(|| {
                let is_counted = books::covers(address) || pages::hold().covers(address);
                replace(thread, (domain, address), (!is_counted).then_some(size as u64));
            });
        }
    });
    // SAFETY: The caller's promises are passed on.
    unsafe { PyTraceMalloc_Track(domain, address, size) }
}

unsafe extern "C" fn untrack(domain: c_uint, address: usize) -> c_int {
    if HAS_ANY.load(Relaxed) {
        Thread::with(|thread| {
            if !thread.is_hidden() {
                thread.hidden(|| replace(thread, (domain, address), None));
            }
        });
    }
    // SAFETY: The caller's promises are passed on.
    unsafe { PyTraceMalloc_Untrack(domain, address) }
}

fn replace(thread: &Thread, key: (c_uint, usize), size: Option<u64>) {
    let (payer, mut declared) = (thread.call(Books::Shared).payer, lock(&DECLARED));
    let new = size.map(|size| Block { size, owner: payer.owner() });
    let old = declared.remove(&key);
    declared.extend(new.map(|block| (key, block)));
    HAS_ANY.store(!declared.is_empty(), Relaxed);
    let [before, after] = [old, new].map(|block| block.map_or(0, |block| block.size));
    let (freed, allocated) = (before.saturating_sub(after), after.saturating_sub(before));
    Books::Shared.at(0, |book| {
        old.inspect(|block| book.ledger.hold(block.owner, -(block.size as i64)));
        new.inspect(|block| book.ledger.hold(block.owner, block.size as i64));
        book.count(payer.owner(), freed, allocated);
    });
    payer.count(freed, allocated);
}
