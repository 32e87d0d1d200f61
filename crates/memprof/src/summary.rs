//! The few lines that answer "what filled the machine?" and "what leaks?".

use std::cmp::Reverse;

use crate::{Counts, Outside, Profile};

/// A line is among the top ones if it has at least this part of the total: 1%.
const LEAST_SHARE: u64 = 100;

/// A column that gives each live byte to one line, so that its figures add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alive {
    /// [`Counts::at_peak`].
    AtPeak,
    /// [`Counts::retained`].
    Retained,
}

impl Alive {
    /// A heading for its top lines.
    pub fn heading(self) -> &'static str {
        match self {
            Self::AtPeak => "Alive at the peak",
            Self::Retained => "Retained at the end",
        }
    }

    fn of(self, counts: &Counts) -> u64 {
        match self {
            Self::AtPeak => counts.at_peak,
            Self::Retained => counts.retained,
        }
    }
}

/// Where bytes were allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// On a measured line.
    Line {
        /// An index into [`Profile::tables`].
        table: usize,
        /// The line's number.
        line: u32,
    },
    /// On none.
    Outside(Outside),
}

impl Profile {
    /// The sum of a column, over the lines and what is [outside](Self::outside) them. Several
    /// processes have their peaks at different moments, so the total of those is the highest.
    pub fn total(&self, column: Alive) -> u64 {
        if let (Alive::AtPeak, [highest, _, ..]) = (column, self.processes()) {
            return highest.peak;
        }
        self.origins(column).fold(0, |total, (bytes, _)| total.saturating_add(bytes))
    }

    /// Up to `limit` origins with the most bytes in a column, each with at least 1% of its total.
    pub fn top(&self, column: Alive, limit: usize) -> Vec<(u64, Origin)> {
        let least = (self.total(column) / LEAST_SHARE).max(1);
        let mut top: Vec<_> = self.origins(column).filter(|(bytes, _)| *bytes >= least).collect();
        top.sort_by_key(|(bytes, _)| Reverse(*bytes));
        top.truncate(limit);
        top
    }

    fn origins(&self, column: Alive) -> impl Iterator<Item = (u64, Origin)> {
        let lines = self.tables().iter().enumerate().flat_map(move |(table, contents)| {
            let lines = contents.measured.iter();
            lines.map(move |(&line, counts)| (column.of(counts), Origin::Line { table, line }))
        });
        let outside =
            self.outside().map(move |(who, counts)| (column.of(&counts), Origin::Outside(who)));
        lines.chain(outside)
    }
}
