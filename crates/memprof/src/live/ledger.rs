//! What each owner holds now, and what it held at the process's peak.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::blocks::Blocks;
use super::{Block, Level, Owner};

/// A ledger tells the [`Level`] once it has moved by this many bytes, so that a small allocation
/// touches nothing that threads share. The moment of the peak is found to within this much.
const GRAIN: i64 = 4096;

/// An owner's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    /// Alive now.
    pub now: i64,
    /// Alive when the [`Level`] was at its highest.
    pub at_peak: i64,
}

/// Copying every owner's bytes at each new peak would be slow. Instead the peaks are numbered, and
/// an owner puts its bytes aside before its first change after one.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    held: Held,
    /// The peak that `held.at_peak` belongs to.
    peak_number: u64,
}

/// The live blocks, by address.
///
/// ```
/// use jitkit_memprof::live::{Block, Held, Ledger, Level, Owner};
///
/// static LEVEL: Level = Level::new();
/// let (mut ledger, line) = (Ledger::new(&LEVEL), Owner::new(0).unwrap());
/// ledger.insert(0x10_000, Block { size: 8000, owner: line });
/// ledger.insert(0x20_000, Block { size: 5000, owner: line });
/// ledger.remove(0x10_000);
///
/// let mut held = Vec::new();
/// ledger.add_to(&mut held);
/// assert_eq!(held, [Held { now: 5000, at_peak: 13_000 }]);
/// ```
#[derive(Debug)]
pub struct Ledger {
    level: &'static Level,
    blocks: Blocks,
    /// By owner.
    tallies: Vec<Tally>,
    /// How far it has moved since it last told the level.
    unreported: i64,
    /// For the blocks that were [adopted](Self::adopt), the bytes that are not their owner's.
    inherited: FxHashMap<usize, u64>,
}

impl Ledger {
    /// An empty ledger, which needs 32 KiB once it is used.
    pub const fn new(level: &'static Level) -> Self {
        Self::with_slots(level, 1 << 12)
    }

    /// The same with 512 KiB, which is faster where most of a program's objects go.
    pub const fn roomy(level: &'static Level) -> Self {
        Self::with_slots(level, 1 << 16)
    }

    const fn with_slots(level: &'static Level, slots: usize) -> Self {
        let inherited = FxHashMap::with_hasher(FxBuildHasher);
        Self { level, blocks: Blocks::new(slots), tallies: Vec::new(), unreported: 0, inherited }
    }

    /// Forgets everything, and gives its memory back.
    pub fn clear(&mut self) {
        self.blocks.clear();
        (self.tallies, self.unreported, self.inherited) = Default::default();
    }

    /// A block was allocated.
    #[inline(always)]
    pub fn insert(&mut self, address: usize, block: Block) {
        self.adopt(address, block, 0);
    }

    /// A block is about to be released.
    #[inline(always)]
    pub fn remove(&mut self, address: usize) -> Option<Block> {
        let block = self.blocks.remove(address)?;
        let inherited = if self.inherited.is_empty() { 0 } else { self.disinherit(address) };
        self.hold(block.owner, inherited as i64 - block.size as i64);
        Some(block)
    }

    /// As [`insert`](Self::insert), for the result of resizing a block that was allocated before
    /// the ledger began. Its first `inherited` bytes are nobody's.
    #[inline(always)]
    pub fn adopt(&mut self, address: usize, block: Block, inherited: u64) {
        if let Some(lost) = self.blocks.insert(address, block) {
            self.write_off(lost);
        }
        let inherited = inherited.min(block.size);
        if inherited != 0 {
            self.inherited.insert(address, inherited);
        }
        self.hold(block.owner, (block.size - inherited) as i64);
    }

    /// How many bytes of a block are nobody's, since it was [adopted](Self::adopt).
    #[inline]
    pub fn inherited(&self, address: usize) -> u64 {
        if self.inherited.is_empty() { 0 } else { *self.inherited.get(&address).unwrap_or(&0) }
    }

    /// Whether a block starts at `address`, or one of 4 KiB or more contains it.
    pub fn covers(&self, address: usize) -> bool {
        self.blocks.covers(address)
    }

    /// `owner` gained memory that is no block, such as a mapping's pages; or lost it.
    #[inline(always)]
    pub fn hold(&mut self, owner: Owner, bytes: i64) {
        self.tally(owner).held.now += bytes;
        self.unreported += bytes;
        if self.unreported.abs() >= GRAIN {
            self.flush();
        }
    }

    /// Brings the level up to date. Do so for every ledger before reading any.
    #[inline(never)]
    pub fn flush(&mut self) {
        self.level.shift(std::mem::take(&mut self.unreported));
    }

    /// Adds each owner's bytes to the item of `totals` that has its number.
    pub fn add_to(&self, totals: &mut Vec<Held>) {
        totals.resize(totals.len().max(self.tallies.len()), Held::default());
        let latest = self.level.peak_number();
        for (total, Tally { held, peak_number }) in totals.iter_mut().zip(&self.tallies) {
            total.now += held.now;
            total.at_peak += if *peak_number == latest { held.at_peak } else { held.now };
        }
    }

    /// The owner's tally, ready to be changed.
    #[inline(always)]
    fn tally(&mut self, owner: Owner) -> &mut Tally {
        let (index, latest) = (owner.number() as usize, self.level.peak_number());
        if index >= self.tallies.len() {
            self.make_room(index);
        }
        let tally = &mut self.tallies[index];
        if tally.peak_number != latest {
            (tally.held.at_peak, tally.peak_number) = (tally.held.now, latest);
        }
        tally
    }

    #[cold]
    fn make_room(&mut self, index: usize) {
        self.tallies.resize(index + 1, Tally::default());
    }

    #[cold]
    fn write_off(&mut self, lost: Block) {
        self.hold(lost.owner, -(lost.size as i64));
    }

    #[cold]
    fn disinherit(&mut self, address: usize) -> u64 {
        self.inherited.remove(&address).unwrap_or(0)
    }
}
