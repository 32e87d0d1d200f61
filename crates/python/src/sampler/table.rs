//! The samples of each instruction. A signal handler fills it, so it neither locks nor allocates.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use super::memory::Position;

/// A program's hot instructions come first, and fill a small part of this.
const LEN: usize = 1 << 16;
const MAX_PROBES: usize = 64;

static ADDRESSES: Keys = Keys::new();
static CODES: Keys = Keys::new();
static SITES: [Site; LEN] = [const { Site::new() }; LEN];

/// What a sample found. The order is that of `Site::samples`, and Python knows it.
#[derive(Clone, Copy)]
pub(super) enum Found {
    Hit,
    Miss,
    Generic,
    Warming,
}

pub(super) struct Site {
    pub(super) code: AtomicUsize,
    pub(super) offset: AtomicU32,
    pub(super) samples: [AtomicU32; 4],
    /// The first specialized opcodes that were seen to miss, or zeros.
    pub(super) forms: [AtomicU8; 4],
}

impl Site {
    const fn new() -> Self {
        Self {
            code: AtomicUsize::new(0),
            offset: AtomicU32::new(0),
            samples: [const { AtomicU32::new(0) }; 4],
            forms: [const { AtomicU8::new(0) }; 4],
        }
    }
}

/// The number of the site at this position, unless the table is full.
pub(super) fn enter(position: &Position) -> Option<u16> {
    CODES.insert(position.code)?;
    let number = ADDRESSES.insert(position.address)?;
    SITES[number].offset.store(position.offset as u32, Relaxed);
    SITES[number].code.store(position.code, Relaxed);
    Some(number as u16)
}

pub(super) fn address(site: u16) -> usize {
    ADDRESSES.0[usize::from(site)].load(Relaxed)
}

pub(super) fn count(site: u16, found: Found, opcode: u8) {
    let site = &SITES[usize::from(site)];
    site.samples[found as usize].fetch_add(1, Relaxed);
    if let Found::Miss = found {
        let take = |form: &AtomicU8| form.compare_exchange(0, opcode, Relaxed, Relaxed);
        site.forms.iter().any(|form| take(form).err().is_none_or(|known| known == opcode));
    }
}

pub(super) fn has_code(code: usize) -> bool {
    let keys = Keys::probes(code).map(|index| CODES.0[index].load(Relaxed));
    keys.take_while(|&key| key != 0).any(|key| key == code)
}

pub(super) fn sites() -> impl Iterator<Item = &'static Site> {
    let used = SITES.iter().zip(&ADDRESSES.0).filter(|(_, key)| key.load(Relaxed) != 0);
    used.map(|(site, _)| site).filter(|site| site.code.load(Relaxed) != 0)
}

/// A set of addresses, from which none is ever removed.
struct Keys([AtomicUsize; LEN]);

impl Keys {
    const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; LEN])
    }

    fn probes(key: usize) -> impl Iterator<Item = usize> {
        let start = ((key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize;
        (start..start + MAX_PROBES).map(|index| index % LEN)
    }

    fn insert(&self, key: usize) -> Option<usize> {
        let take = |index: usize| self.0[index].compare_exchange(0, key, Relaxed, Relaxed);
        Self::probes(key).find(|&index| take(index).err().is_none_or(|known| known == key))
    }
}
