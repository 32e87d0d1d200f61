//! The size and the owner of each live block, since `free` is told neither.
//!
//! A block costs at most 30 bytes: 13 in a hash table that is at least 7/16 full, or 16 in a B-tree.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap};

const OWNER_BITS: u32 = 20;
/// A block is small if its size fits in 32 bits beside its owner.
const SMALL_BITS: u32 = 32 - OWNER_BITS;
/// Small blocks are spread over this many tables. A table that grows needs its old and its new
/// memory at once, which is then a small part of the whole.
const TABLES: usize = 32;

/// Who allocated a block, by a number that the host gives out: usually one for each line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner(u32);

impl Owner {
    /// The owner of that number, if it is below 2²⁰.
    #[inline]
    pub const fn new(number: u32) -> Option<Self> {
        if number >> OWNER_BITS == 0 { Some(Self(number)) } else { None }
    }

    /// The same for a number that is known to be in range. Higher bits are dropped.
    #[inline]
    pub const fn wrapping(number: u32) -> Self {
        Self(number % (1 << OWNER_BITS))
    }

    /// Its number.
    #[inline]
    pub const fn number(self) -> u32 {
        self.0
    }
}

/// What is known of a live block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// In bytes, below 16 TiB.
    pub size: u64,
    /// Who allocated it, or last resized it.
    pub owner: Owner,
}

impl Block {
    #[inline(always)]
    fn pack(self) -> u64 {
        self.size << OWNER_BITS | u64::from(self.owner.0)
    }

    #[inline(always)]
    fn unpack(packed: u64) -> Self {
        Self { size: packed >> OWNER_BITS, owner: Owner::wrapping(packed as u32) }
    }
}

#[derive(Debug)]
pub(super) struct Blocks {
    /// A direct-mapped cache of small blocks, with the address's bits 16 to 47 in each slot's upper
    /// half. Most objects are short-lived and lie side by side, so most never reach a hash table.
    recent: Vec<u64>,
    /// A power of two, from 2¹².
    slots: usize,
    small: [FxHashMap<Address, u32>; TABLES],
    large: BTreeMap<usize, u64>,
}

impl Blocks {
    pub(super) const fn new(slots: usize) -> Self {
        let small = [const { FxHashMap::with_hasher(FxBuildHasher) }; TABLES];
        Self { recent: Vec::new(), slots, small, large: BTreeMap::new() }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.slots);
    }

    /// Returns a block that it has lost track of: one with the same address, whose release went
    /// unseen, or one for whose entry there was no memory.
    #[inline(always)]
    pub(super) fn insert(&mut self, address: usize, block: Block) -> Option<Block> {
        let index = self.slot_of(address);
        match self.recent.get_mut(index) {
            Some(slot) if fits_a_slot(address) && block.size >> SMALL_BITS == 0 => {
                match std::mem::replace(slot, (address as u64) >> 16 << 32 | block.pack()) {
                    0 => None,
                    entry => self.evict(index, entry, address),
                }
            }
            _ => self.insert_in_a_table(address, block),
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, address: usize) -> Option<Block> {
        let index = self.slot_of(address);
        match self.recent.get_mut(index) {
            Some(slot) if *slot >> 32 == address as u64 >> 16 && fits_a_slot(address) => {
                Some(Block::unpack(std::mem::take(slot) as u32 as u64))
            }
            _ => self.remove_from_a_table(address),
        }
    }

    /// Whether a block starts at `address`, or one of 4 KiB or more contains it.
    pub(super) fn covers(&self, address: usize) -> bool {
        let recent = self.recent.get(self.slot_of(address));
        let before = self.large.range(..=address).next_back();
        recent.is_some_and(|slot| slot >> 32 == address as u64 >> 16 && fits_a_slot(address))
            || self.small[table_of(address)].contains_key(&Address::of(address))
            || before.is_some_and(|(start, packed)| {
                ((address - start) as u64) < Block::unpack(*packed).size
            })
    }

    #[inline(always)]
    fn slot_of(&self, address: usize) -> usize {
        (address >> 4) & (self.slots - 1)
    }

    #[inline(never)]
    fn evict(&mut self, slot: usize, entry: u64, newcomer: usize) -> Option<Block> {
        let address = (entry >> 32 << 16) as usize | (slot << 4) & 0xffff;
        let block = Block::unpack(entry as u32 as u64);
        if address == newcomer {
            return Some(block);
        }
        self.insert_in_a_table(address, block)
    }

    #[inline(never)]
    fn insert_in_a_table(&mut self, address: usize, block: Block) -> Option<Block> {
        let earlier = if block.size >> SMALL_BITS != 0 {
            self.large.insert(address, block.pack())
        } else {
            if self.recent.is_empty() {
                self.recent = vec![0; self.slots];
            }
            let table = &mut self.small[table_of(address)];
            if table.try_reserve(1).is_err() {
                return Some(block);
            }
            table.insert(Address::of(address), block.pack() as u32).map(u64::from)
        };
        earlier.map(Block::unpack)
    }

    #[inline(never)]
    fn remove_from_a_table(&mut self, address: usize) -> Option<Block> {
        let table = &mut self.small[table_of(address)];
        let Some(packed) = table.remove(&Address::of(address)) else {
            return self.large.remove(&address).map(Block::unpack);
        };
        if table.capacity() > 4096.max(16 * table.len()) {
            let mut smaller = FxHashMap::default();
            if smaller.try_reserve(2 * table.len()).is_ok() {
                smaller.extend(table.drain());
                *table = smaller;
            }
        }
        Some(Block::unpack(packed.into()))
    }
}

#[inline(always)]
fn fits_a_slot(address: usize) -> bool {
    address as u64 & 0xffff_0000_0000_000f == 0 && address >> 16 != 0
}

/// Neighbours share a table, which then stays in the processor's cache.
fn table_of(address: usize) -> usize {
    (address >> 18) % TABLES
}

/// In two halves, so that an entry needs no padding.
#[derive(Debug, PartialEq, Eq)]
struct Address([u32; 2]);

impl Address {
    fn of(address: usize) -> Self {
        Self([address as u32, (address as u64 >> 32) as u32])
    }
}

impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.0[1]) << 32 | u64::from(self.0[0]));
    }
}
