//! Taking one sample. All of it runs in the signal handler.
//!
//! A specialized instruction has a counter, which a miss lowers and a hit leaves alone. So a sample
//! in one is followed by a second look: if the counter or the opcode has changed, it fell back.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::memory::{self, Layout};
use super::table::{self, Found};

pub(super) static SAMPLER: OnceLock<Sampler> = OnceLock::new();
pub(super) static TOTAL: AtomicU64 = AtomicU64::new(0);

pub(super) struct Sampler {
    pub(super) layout: Layout,
    /// For each opcode: `S` if it is specialized, `G` if generic, `W` if it never tries to
    /// specialize, and anything else if it is in no family.
    pub(super) states: [u8; 256],
    /// What the counter of a generic instruction holds before its first attempt.
    pub(super) warming_counters: Vec<u16>,
}

/// Takes a sample, in the signal handler. If it needs a second look, returns the note for that.
pub(super) fn tick() -> Option<usize> {
    let sampler = SAMPLER.get()?;
    TOTAL.fetch_add(1, Relaxed);
    let position = sampler.layout.position()?;
    let [opcode, _, low, high] = memory::instruction(position.address)?;
    let found = match sampler.states[usize::from(opcode)] {
        b'S' => {
            // The note must fit 32 bits. The counter has under 256 values, which its two bytes
            // tell apart even when they are folded into one.
            let [first, second] = table::enter(&position)?.to_le_bytes();
            return Some(u32::from_le_bytes([first, second, opcode, low ^ high]) as usize);
        }
        b'G' if !sampler.warming_counters.contains(&u16::from_ne_bytes([low, high])) => {
            Found::Generic
        }
        b'G' | b'W' => Found::Warming,
        _ => return None,
    };
    table::count(table::enter(&position)?, found, opcode);
    None
}

/// Finishes the sample for which `tick` has returned `note`.
pub(super) fn look_again(note: usize) {
    let [first, second, opcode, digest] = (note as u32).to_le_bytes();
    let site = u16::from_le_bytes([first, second]);
    if let Some([opcode_now, _, low, high]) = memory::instruction(table::address(site)) {
        let is_same = opcode_now == opcode && low ^ high == digest;
        table::count(site, if is_same { Found::Hit } else { Found::Miss }, opcode);
    }
}
