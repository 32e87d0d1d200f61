//! A set of memory blocks, laid out like a page table. Blocks that are neighbours in the heap are
//! neighbours here too, which keeps cache misses few.

use rustc_hash::FxHashMap;

/// Python's allocators align every block to two words.
const ALIGNMENT: usize = 2 * size_of::<usize>();
const PAGE_LEN: usize = 4096;
/// Runs are numbered up to this.
pub(super) const MAX_RUN: u16 = 0x3fff;

const PRESENT: u32 = 1 << 31;
const FOREIGN: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) address: usize,
    /// In bytes. The table caps it at 65,535.
    pub(super) size: usize,
    /// The run of the checked code that allocated it.
    pub(super) run: u16,
    /// Whether a thread other than the checker's allocated it.
    pub(super) is_foreign: bool,
}

#[derive(Default)]
pub(super) struct BlockTable(FxHashMap<usize, Box<[u32; PAGE_LEN / ALIGNMENT]>>);

impl BlockTable {
    #[inline(always)]
    pub(super) fn insert(&mut self, block: Block) {
        let page = self.0.entry(block.address / PAGE_LEN).or_insert_with(|| Box::new([0; _]));
        let flags = PRESENT | if block.is_foreign { FOREIGN } else { 0 };
        page[block.address % PAGE_LEN / ALIGNMENT] =
            flags | u32::from(block.run & MAX_RUN) << 16 | block.size.min(0xffff) as u32;
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, address: usize) -> Option<Block> {
        let page = self.0.get_mut(&(address / PAGE_LEN))?;
        unpack(address, std::mem::take(&mut page[address % PAGE_LEN / ALIGNMENT]))
    }

    /// All blocks. Pages that have become empty are dropped on the way.
    pub(super) fn list(&mut self) -> Vec<Block> {
        self.0.retain(|_, page| page.iter().fold(0, |any, entry| any | entry) != 0);
        let mut blocks = Vec::new();
        for (number, page) in &self.0 {
            let addresses = (number * PAGE_LEN..).step_by(ALIGNMENT);
            blocks.extend(addresses.zip(page.iter()).filter_map(|(at, &entry)| unpack(at, entry)));
        }
        blocks
    }
}

#[inline(always)]
fn unpack(address: usize, entry: u32) -> Option<Block> {
    (entry & PRESENT != 0).then_some(Block {
        address,
        size: (entry & 0xffff) as usize,
        run: (entry >> 16) as u16 & MAX_RUN,
        is_foreign: entry & FOREIGN != 0,
    })
}
