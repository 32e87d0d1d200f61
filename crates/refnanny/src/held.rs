//! The references that one call holds.

use rustc_hash::FxHashMap;

/// Up to this many objects are searched one by one. Most calls hold a handful, and release the
/// newest first.
const LINEAR_LEN: usize = 16;

#[derive(Clone, Copy)]
struct Holding<T> {
    address: usize,
    type_: T,
    count: u64,
    first_line: u32,
    last_line: u32,
}

/// An object that is still held at the end.
pub(crate) struct Leak<T> {
    pub(crate) type_: T,
    pub(crate) count: u64,
    /// The lines that acquired it, in no order and with repeats.
    pub(crate) lines: Vec<u32>,
}

pub(crate) struct Held<T> {
    /// The newest objects.
    recent: Vec<Holding<T>>,
    /// The others, of which there are usually none.
    older: FxHashMap<usize, Holding<T>>,
    /// The lines between an object's first and its last, where there are any. Each is there once,
    /// so the size of the code bounds them, and not that of the run.
    middle_lines: FxHashMap<usize, Vec<u32>>,
}

impl<T: Copy> Held<T> {
    pub(crate) fn new() -> Self {
        Self { recent: Vec::new(), older: FxHashMap::default(), middle_lines: FxHashMap::default() }
    }

    #[inline(always)]
    pub(crate) fn acquire(&mut self, address: usize, line: u32, type_of: impl FnOnce() -> T) {
        let holding = match self.recent.iter_mut().rev().find(|it| it.address == address) {
            None if !self.older.is_empty() => find(&mut self.older, address),
            recent => recent,
        };
        let Some(holding) = holding else {
            if self.recent.len() == LINEAR_LEN {
                self.spill();
            }
            let type_ = type_of();
            return self.recent.push(Holding {
                address,
                type_,
                count: 1,
                first_line: line,
                last_line: line,
            });
        };
        holding.count += 1;
        let previous = std::mem::replace(&mut holding.last_line, line);
        if previous != line && previous != holding.first_line {
            self.keep_line(address, previous);
        }
    }

    #[inline(never)]
    fn keep_line(&mut self, address: usize, line: u32) {
        let lines = self.middle_lines.entry(address).or_default();
        if !lines.contains(&line) {
            lines.push(line);
        }
    }

    #[cold]
    #[inline(never)]
    fn spill(&mut self) {
        self.older.extend(self.recent.drain(..).map(|holding| (holding.address, holding)));
    }

    /// Returns `None` if the object is not held. If this was its last reference, it returns the
    /// first and the last line that acquired it.
    #[inline(always)]
    pub(crate) fn release(&mut self, address: usize) -> Option<Option<(u32, u32)>> {
        let Some(index) = self.recent.iter().rposition(|holding| holding.address == address) else {
            return self.release_older(address);
        };
        let holding = &mut self.recent[index];
        if holding.count > 1 {
            holding.count -= 1;
            return Some(None);
        }
        let lines = (holding.first_line, holding.last_line);
        if index + 1 == self.recent.len() {
            self.recent.truncate(index);
        } else {
            self.recent.swap_remove(index);
        }
        if !self.middle_lines.is_empty() {
            self.forget_lines(address);
        }
        Some(Some(lines))
    }

    #[inline(never)]
    fn forget_lines(&mut self, address: usize) {
        self.middle_lines.remove(&address);
    }

    #[cold]
    #[inline(never)]
    fn release_older(&mut self, address: usize) -> Option<Option<(u32, u32)>> {
        let holding = self.older.get_mut(&address)?;
        holding.count -= 1;
        if holding.count > 0 {
            return Some(None);
        }
        self.forget_lines(address);
        Some(self.older.remove(&address).map(|it| (it.first_line, it.last_line)))
    }

    /// Whether nothing is held, and no large table is kept for what once was.
    #[inline]
    pub(crate) fn is_as_new(&self) -> bool {
        self.recent.is_empty() && self.older.capacity() == 0
    }

    /// Takes all that is held, and leaves it as new.
    pub(crate) fn take_leaks(&mut self) -> Vec<Leak<T>> {
        let Self { recent, older, mut middle_lines } = std::mem::replace(self, Self::new());
        let leak = |Holding { address, type_, count, first_line, last_line }| {
            let mut lines = middle_lines.remove(&address).unwrap_or_default();
            lines.extend([first_line, last_line]);
            Leak { type_, count, lines }
        };
        recent.into_iter().chain(older.into_values()).map(leak).collect()
    }
}

#[cold]
#[inline(never)]
fn find<V>(table: &mut FxHashMap<usize, V>, address: usize) -> Option<&mut V> {
    table.get_mut(&address)
}
