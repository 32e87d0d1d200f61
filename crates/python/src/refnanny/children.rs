//! What forked children tell the process that loaded the checker: their calls, modules and faults.
//!
//! They share three counters, a count of calls for each child, and a log. A record of the log is a
//! header word (its kind, and its length in bytes) and then its text.

#![expect(unsafe_code, reason = "a checked call cannot afford to look up its counter")]

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use jitkit_refnanny::Report;

use super::shared_memory;

/// Later children reuse the counters, which loses calls only if two that share one run at once.
const CALL_COUNTERS: usize = 1 << 16;
/// 8 MiB. A fault that finds the log full is still counted.
const LOG_WORDS: usize = 1 << 20;

static SHARED: OnceLock<Option<Shared>> = OnceLock::new();
static IS_CHILD: AtomicBool = AtomicBool::new(false);
static OWN_CALLS: AtomicU64 = AtomicU64::new(0);
/// Where this process counts its calls.
static CALLS: AtomicPtr<AtomicU64> = AtomicPtr::new(ptr::from_ref(&OWN_CALLS).cast_mut());

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Fault = 1,
    Module = 2,
}

struct Shared {
    children: &'static AtomicU64,
    faults: &'static AtomicU64,
    log_len: &'static AtomicU64,
    calls: &'static [AtomicU64],
    log: &'static [AtomicU64],
}

/// Prepares for children. It must come before the first `fork`.
pub(super) fn prepare() {
    SHARED.get_or_init(|| {
        let words = shared_memory::words(3 + CALL_COUNTERS + LOG_WORDS)?;
        let ([children, faults, log_len], rest) = words.split_first_chunk()?;
        let (calls, log) = rest.split_at(CALL_COUNTERS);
        Some(Shared { children, faults, log_len, calls, log })
    });
}

/// The shared memory, if this process is a forked child (`true`) or their ancestor (`false`).
fn shared_as(child: bool) -> Option<&'static Shared> {
    SHARED.get()?.as_ref().filter(|_| IS_CHILD.load(Relaxed) == child)
}

pub(super) fn join_as_child() {
    IS_CHILD.store(true, Relaxed);
    if let Some(shared) = shared_as(true) {
        let counter = &shared.calls[shared.children.fetch_add(1, Relaxed) as usize % CALL_COUNTERS];
        CALLS.store(ptr::from_ref(counter).cast_mut(), Relaxed);
    }
}

#[inline(always)]
pub(super) fn count_call() {
    // SAFETY: It only ever points to counters that are `'static`.
    let calls = unsafe { &*CALLS.load(Relaxed) };
    match cfg!(Py_GIL_DISABLED) {
        true => drop(calls.fetch_add(1, Relaxed)),
        false => calls.store(calls.load(Relaxed) + 1, Relaxed),
    }
}

pub(super) fn calls() -> u64 {
    let of_children = shared_as(false).map_or(0, |shared| {
        let used = shared.calls.iter().take(shared.children.load(Relaxed) as usize);
        used.map(|calls| calls.load(Relaxed)).sum()
    });
    OWN_CALLS.load(Relaxed) + of_children
}

pub(super) fn have_faults() -> bool {
    shared_as(false).is_some_and(|shared| shared.faults.load(Relaxed) > 0)
}

pub(super) fn log_fault(report: &Report, is_new: bool) {
    if let Some(shared) = shared_as(true).filter(|_| is_new) {
        shared.faults.fetch_add(1, Relaxed);
        append(Kind::Fault, &report.to_json());
    }
}

/// In a child, adds a record to the log.
pub(super) fn append(kind: Kind, text: &str) {
    let Some(shared) = shared_as(true) else { return };
    let len = 1 + text.len().div_ceil(8);
    let start = shared.log_len.fetch_add(len as u64, Relaxed) as usize;
    let Some([header, body @ ..]) = shared.log.get(start..start.saturating_add(len)) else {
        return;
    };
    for (word, bytes) in body.iter().zip(text.as_bytes().chunks(8)) {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        word.store(u64::from_le_bytes(padded), Relaxed);
    }
    header.store((kind as u64) << 32 | text.len() as u64, Release);
}

/// A place in the log.
#[derive(Default)]
pub(super) struct Reader(usize);

impl Reader {
    pub(super) fn from_now() -> Self {
        Self(shared_as(false).map_or(0, |shared| shared.log_len.load(Relaxed) as usize))
    }

    /// The texts of the new records of one kind. It stops at a record that is still being written.
    pub(super) fn take(&mut self, kind: Kind) -> Vec<String> {
        let log = shared_as(false).map_or(&[][..], |shared| shared.log);
        let mut texts = Vec::new();
        while let Some(header @ 1..) = log.get(self.0).map(|header| header.load(Acquire)) {
            let len = header as u32 as usize;
            if header >> 32 == kind as u64 {
                let bytes = log[self.0 + 1..].iter().flat_map(|it| it.load(Relaxed).to_le_bytes());
                texts.push(String::from_utf8_lossy(&Vec::from_iter(bytes.take(len))).into());
            }
            self.0 += 1 + len.div_ceil(8);
        }
        texts
    }
}
