//! Which code is measured, and the tables that its lines count into.

use rustc_hash::FxHashMap;

use crate::{Counts, Function, Profile, Table};

/// A piece of code, by any number that the host keeps unique while it is registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeId(pub u64);

/// A function's place in a [`CodeMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableId(usize);

/// A table for each registered function.
///
/// Threads under a global lock can share one. Others each count into a clone of their own, and
/// [merge](Profile::merge) the profiles.
#[derive(Clone, Debug, Default)]
pub struct CodeMap {
    tables: Vec<(Function, FxHashMap<u32, Counts>)>,
    codes: FxHashMap<CodeId, TableId>,
}

impl CodeMap {
    /// A map with nothing registered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `code` a table. If it has one already, nothing changes and the result is `false`.
    pub fn register(&mut self, code: CodeId, function: Function) -> bool {
        self.register_with_nested(code, [], function)
    }

    /// As [`register`](Self::register), and the closures, lambdas and such that are `nested` in it
    /// share its table, except those that have one already.
    pub fn register_with_nested(
        &mut self,
        code: CodeId,
        nested: impl IntoIterator<Item = CodeId>,
        function: Function,
    ) -> bool {
        if self.contains(code) {
            return false;
        }
        let table = TableId(self.tables.len());
        self.tables.push((function, FxHashMap::default()));
        for code in [code].into_iter().chain(nested) {
            self.codes.entry(code).or_insert(table);
        }
        true
    }

    /// Whether `code` is measured.
    #[inline]
    pub fn contains(&self, code: CodeId) -> bool {
        self.codes.contains_key(&code)
    }

    /// What has been counted so far. A hit counts when it ends or is suspended.
    pub fn profile(&self) -> Profile {
        let table = |(function, lines): &(Function, FxHashMap<u32, Counts>)| Table {
            function: function.clone(),
            measured: lines.iter().map(|(&line, &counts)| (line, counts)).collect(),
        };
        let mut profile = Profile::default();
        self.tables.iter().for_each(|it| profile.insert(table(it)));
        profile
    }

    #[inline]
    pub(crate) fn table_of(&self, code: CodeId) -> Option<TableId> {
        self.codes.get(&code).copied()
    }

    /// A stack that is given another map than before counts nothing, rather than panic.
    #[inline]
    pub(crate) fn add(&mut self, table: TableId, line: u32, counts: Counts) {
        if let Some((_, lines)) = self.tables.get_mut(table.0) {
            lines.entry(line).or_default().merge(counts);
        }
    }
}
