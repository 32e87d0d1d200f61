//! The references that one call holds.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Up to this many objects are searched one by one. Most calls hold a handful, and release the
/// newest first.
const LINEAR_LEN: usize = 16;

/// The different lines that acquired an object. The size of the code bounds them, not of the run.
pub(crate) type Lines = SmallVec<[u32; 4]>;

pub(crate) struct Holding<T> {
    pub(crate) address: usize,
    pub(crate) count: u64,
    pub(crate) type_: T,
    pub(crate) lines: Lines,
}

pub(crate) struct Held<T> {
    /// The newest objects.
    recent: Vec<Holding<T>>,
    /// The others, of which there are usually none.
    older: FxHashMap<usize, Holding<T>>,
}

pub(crate) enum Release {
    NotHeld,
    StillHeld,
    /// That was the last reference, which these lines had acquired.
    LetGo(Lines),
}

impl<T> Held<T> {
    pub(crate) fn new() -> Self {
        Self { recent: Vec::new(), older: FxHashMap::default() }
    }

    #[inline(always)]
    pub(crate) fn acquire(&mut self, address: usize, line: u32, type_of: impl FnOnce() -> T) {
        let holding = match self.recent.iter_mut().rev().find(|it| it.address == address) {
            None if !self.older.is_empty() => self.older.get_mut(&address),
            recent => recent,
        };
        if let Some(holding) = holding {
            holding.count += 1;
            // Not `contains`, which prepares for a long slice.
            if holding.lines.iter().all(|&known| known != line) {
                holding.lines.push(line);
            }
            return;
        }
        if self.recent.len() == LINEAR_LEN {
            self.spill();
        }
        let lines = Lines::from_buf_and_len([line, 0, 0, 0], 1);
        self.recent.push(Holding { address, count: 1, type_: type_of(), lines });
    }

    #[cold]
    fn spill(&mut self) {
        self.older.extend(self.recent.drain(..).map(|holding| (holding.address, holding)));
    }

    #[inline(always)]
    pub(crate) fn release(&mut self, address: usize) -> Release {
        let Some(index) = self.recent.iter().rposition(|holding| holding.address == address) else {
            return self.release_older(address);
        };
        self.recent[index].count -= 1;
        match self.recent[index].count {
            0 => Release::LetGo(self.recent.swap_remove(index).lines),
            _ => Release::StillHeld,
        }
    }

    #[cold]
    fn release_older(&mut self, address: usize) -> Release {
        let Some(holding) = self.older.get_mut(&address) else { return Release::NotHeld };
        holding.count -= 1;
        if holding.count > 0 {
            return Release::StillHeld;
        }
        self.older.remove(&address).map_or(Release::NotHeld, |it| Release::LetGo(it.lines))
    }

    /// Whether nothing is held, and no large table is kept for what once was.
    #[inline]
    pub(crate) fn is_as_new(&self) -> bool {
        self.recent.is_empty() && self.older.capacity() == 0
    }

    /// Takes all that is held, and leaves it as new.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Holding<T>> {
        self.recent.drain(..).chain(std::mem::take(&mut self.older).into_values())
    }
}
