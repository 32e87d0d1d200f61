//! The references that one call holds.
//!
//! The `try_` methods deal with the usual cases. They call nothing and cannot panic, so the table's
//! functions need no stack frame for them. When they decline, they have changed nothing.

use rustc_hash::FxHashMap;

/// Up to this many objects are searched one by one. Most calls hold a handful, and release the
/// newest first.
const LINEAR_LEN: usize = 16;

#[derive(Clone, Copy)]
struct Holding<T> {
    address: usize,
    type_: T,
    count: u64,
    /// The first lines that acquired it. Places that are still free repeat the first line.
    lines: [u32; 5],
    last_line: u32,
}

impl<T> Holding<T> {
    #[inline(always)]
    fn new(address: usize, type_: T, line: u32) -> Self {
        Self { address, type_, count: 1, lines: [line; _], last_line: line }
    }

    /// Notes the line, unless there is no room for it.
    #[inline(always)]
    fn try_note(&mut self, line: u32) -> bool {
        let [first, others @ ..] = &mut self.lines;
        if line == *first {
            return true;
        }
        let place = others.iter_mut().find(|known| **known == line || **known == *first);
        place.map(|place| *place = line).is_some()
    }
}

/// What a release did to an object that was held.
pub(crate) enum Released {
    StillHeld,
    /// It was the last reference. These are the first and the last line that acquired it.
    LetGo(u32, u32),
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
    /// Whether either table below has been used.
    has_overflowed: bool,
    /// The other objects, of which there are usually none.
    older: FxHashMap<usize, Holding<T>>,
    /// The lines that a holding has no room for. Each is there once, so the size of the code bounds
    /// them, and not that of the run.
    more_lines: FxHashMap<usize, Vec<u32>>,
}

impl<T: Copy> Held<T> {
    pub(crate) fn new() -> Self {
        let (older, more_lines) = Default::default();
        Self { recent: Vec::with_capacity(LINEAR_LEN), has_overflowed: false, older, more_lines }
    }

    #[inline(always)]
    pub(crate) fn try_acquire(
        &mut self,
        address: usize,
        line: u32,
        type_of: impl FnOnce() -> Option<T>,
    ) -> bool {
        if let Some(holding) = self.recent.iter_mut().rev().find(|held| held.address == address) {
            if !holding.try_note(line) {
                return false;
            }
            (holding.count, holding.last_line) = (holding.count + 1, line);
            return true;
        }
        let Some(type_) = type_of().filter(|_| !self.has_overflowed) else { return false };
        if self.recent.len() == self.recent.capacity() {
            return false;
        }
        self.recent.push(Holding::new(address, type_, line));
        true
    }

    pub(crate) fn acquire(&mut self, address: usize, line: u32, type_of: impl FnOnce() -> T) {
        let recent = self.recent.iter_mut().rev().find(|held| held.address == address);
        let Some(holding) = recent.or_else(|| self.older.get_mut(&address)) else {
            if self.recent.len() >= LINEAR_LEN {
                self.has_overflowed = true;
                self.older.extend(self.recent.drain(..).map(|holding| (holding.address, holding)));
            }
            return self.recent.push(Holding::new(address, type_of(), line));
        };
        (holding.count, holding.last_line) = (holding.count + 1, line);
        if !holding.try_note(line) {
            self.has_overflowed = true;
            let lines = self.more_lines.entry(address).or_default();
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn try_release(&mut self, address: usize) -> Option<Released> {
        if self.has_overflowed { None } else { self.release_recent(address) }
    }

    /// Returns `None` if the object is not held.
    pub(crate) fn release(&mut self, address: usize) -> Option<Released> {
        let released = self.release_recent(address).or_else(|| self.release_older(address))?;
        if let Released::LetGo(..) = released {
            self.more_lines.remove(&address);
        }
        Some(released)
    }

    #[inline(always)]
    fn release_recent(&mut self, address: usize) -> Option<Released> {
        let (newest, earlier) = self.recent.split_last_mut()?;
        let holding = match newest.address == address {
            true => None,
            false => Some(earlier.iter_mut().rev().find(|held| held.address == address)?),
        };
        let gone = match holding {
            Some(Holding { count: count @ 2.., .. }) => {
                *count -= 1;
                return Some(Released::StillHeld);
            }
            None if newest.count > 1 => {
                newest.count -= 1;
                return Some(Released::StillHeld);
            }
            Some(holding) => std::mem::replace(holding, *newest),
            None => *newest,
        };
        self.recent.pop();
        Some(Released::LetGo(gone.lines[0], gone.last_line))
    }

    fn release_older(&mut self, address: usize) -> Option<Released> {
        let holding = self.older.get_mut(&address)?;
        holding.count -= 1;
        if holding.count > 0 {
            return Some(Released::StillHeld);
        }
        self.older.remove(&address).map(|gone| Released::LetGo(gone.lines[0], gone.last_line))
    }

    /// Whether nothing is held, and no large table is kept for what once was.
    #[inline(always)]
    pub(crate) fn is_as_new(&self) -> bool {
        self.recent.is_empty() && !self.has_overflowed
    }

    /// Takes all that is held, and leaves it as new.
    pub(crate) fn take_leaks(&mut self) -> Vec<Leak<T>> {
        let Self { recent, older, mut more_lines, .. } = std::mem::replace(self, Self::new());
        let leak = |Holding { address, type_, count, lines: first_lines, .. }| {
            let mut lines = more_lines.remove(&address).unwrap_or_default();
            lines.extend(first_lines);
            Leak { type_, count, lines }
        };
        recent.into_iter().chain(older.into_values()).map(leak).collect()
    }
}
