//! Which code is measured, and the tables that its lines count into.

use rustc_hash::FxHashMap;

use crate::{Counts, Function, Profile, Table};

/// A piece of code, by any number that the host keeps unique while it is registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeId(pub u64);

/// A function's place in a [`CodeMap`]. They count up from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(pub usize);

/// A line's place in a [`CodeMap`]. They count up from 0, in the order that lines first run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowId(pub u32);

/// A table for each registered function.
///
/// Threads under a global lock can share one. Others each count into a clone of their own, and
/// [merge](Profile::merge) the profiles.
#[derive(Clone, Debug, Default)]
pub struct CodeMap {
    /// A table that was discarded has no function.
    tables: Vec<(Option<Function>, Lines)>,
    rows: Vec<Counts>,
    codes: FxHashMap<CodeId, TableId>,
}

/// The rows of one table.
#[derive(Clone, Debug, Default)]
struct Lines {
    all: FxHashMap<u32, RowId>,
    first: u32,
    /// The rows of the first [`NEAR`] lines again, indexed by their distance from `first`, so that
    /// the usual line needs no hashing.
    near: Vec<Option<RowId>>,
}

const NEAR: usize = 1 << 16;

impl CodeMap {
    /// A map with nothing registered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `code` a table. If it has one already, nothing changes and the result is `false`.
    pub fn register(&mut self, code: CodeId, function: Function) -> bool {
        let is_new = !self.contains(code);
        if is_new {
            let table = self.add_table(function);
            self.assign(code, table);
        }
        is_new
    }

    /// A table with no code yet, for several pieces of code to share: a function and its closures,
    /// or all that is in one file.
    pub fn add_table(&mut self, function: Function) -> TableId {
        let lines = Lines { first: function.first_line, ..Lines::default() };
        self.tables.push((Some(function), lines));
        TableId(self.tables.len() - 1)
    }

    /// Counts the lines of `code` into `table`, unless it has a table already.
    pub fn assign(&mut self, code: CodeId, table: TableId) {
        self.codes.entry(code).or_insert(table);
    }

    /// Stops measuring `code`. What it has counted stays.
    pub fn unassign(&mut self, code: CodeId) {
        self.codes.remove(&code);
    }

    /// Leaves `table` out of the profile, and unassigns its code.
    pub fn discard(&mut self, table: TableId) {
        self.codes.retain(|_, it| *it != table);
        if let Some((function, _)) = self.tables.get_mut(table.0) {
            *function = None;
        }
    }

    /// Whether `code` is measured.
    #[inline]
    pub fn contains(&self, code: CodeId) -> bool {
        self.codes.contains_key(&code)
    }

    /// Every line that has run, by [`RowId`]. A host fills in here what a [`Stack`](crate::Stack)
    /// cannot know, such as [`Counts::retained`].
    #[inline]
    pub fn rows_mut(&mut self) -> &mut [Counts] {
        &mut self.rows
    }

    /// What has been counted so far. A hit counts when it ends or is suspended.
    pub fn profile(&self) -> Profile {
        let mut profile = Profile::default();
        for (function, lines) in &self.tables {
            let Some(function) = function.clone() else { continue };
            let measured = lines.all.iter().map(|(&line, row)| (line, self.rows[row.0 as usize]));
            let measured = measured.filter(|(_, counts)| *counts != Counts::default()).collect();
            profile.insert(Table { function, measured });
        }
        profile
    }

    #[inline]
    pub(crate) fn table_of(&self, code: CodeId) -> Option<TableId> {
        self.codes.get(&code).copied()
    }

    /// A stack that is given another map than before counts wrongly, but does not panic.
    #[inline]
    pub(crate) fn row(&mut self, table: TableId, line: u32) -> Option<RowId> {
        let (_, lines) = self.tables.get_mut(table.0)?;
        match lines.near.get(line.wrapping_sub(lines.first) as usize) {
            Some(&Some(row)) => Some(row),
            _ => Some(lines.find_or_add(line, &mut self.rows)),
        }
    }
}

impl Lines {
    #[cold]
    fn find_or_add(&mut self, line: u32, rows: &mut Vec<Counts>) -> RowId {
        let row = *self.all.entry(line).or_insert_with(|| {
            rows.push(Counts::default());
            RowId(rows.len() as u32 - 1)
        });
        let distance = line.wrapping_sub(self.first) as usize;
        if distance < NEAR {
            self.near.resize(self.near.len().max(distance + 1), None);
            self.near[distance] = Some(row);
        }
        row
    }
}
