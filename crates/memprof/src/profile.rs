//! The result: counts by line, by function.

use std::collections::BTreeMap;

use crate::Function;

/// What one line did, its callees included, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// How often the code came to this line from another.
    pub hits: u64,
    /// Over all hits. Under recursion, a byte counts once.
    pub allocated: u64,
    /// Over all hits, whoever had allocated it.
    pub freed: u64,
    /// The highest rise above the line's start, in any one hit.
    pub peak: u64,
}

impl Counts {
    #[inline]
    pub(crate) fn new(hits: u64, allocated: u64, freed: u64, peak: u64) -> Self {
        Self { hits, allocated, freed, peak }
    }

    /// What it allocated, less what it freed.
    pub fn net(&self) -> i64 {
        let net = i128::from(self.allocated) - i128::from(self.freed);
        net.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        self.hits = self.hits.saturating_add(other.hits);
        self.allocated = self.allocated.saturating_add(other.allocated);
        self.freed = self.freed.saturating_add(other.freed);
        self.peak = self.peak.max(other.peak);
    }
}

/// One function's lines, with those of the code that is nested in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub(crate) function: Function,
    pub(crate) measured: BTreeMap<u32, Counts>,
}

impl Table {
    /// What was measured.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The lines that were measured and those of a stated range, in order.
    pub fn lines(&self) -> impl Iterator<Item = (u32, Counts)> {
        self.lines_through(self.function.last_line)
    }

    /// The rows of annotated source, in order: each line's number, its counts, and its text if that
    /// is known. It has all of [`lines`](Self::lines), and every other line whose text is known.
    pub fn listing(&self) -> impl Iterator<Item = (u32, Counts, Option<&str>)> {
        let Function { first_line, last_line, source, .. } = &self.function;
        let last_text = u32::try_from(source.len()).ok().and_then(|lines| lines.checked_sub(1));
        let last_text = last_text.map(|offset| first_line.saturating_add(offset));
        self.lines_through(last_text.max(*last_line)).map(|(line, counts)| {
            let text = line.checked_sub(*first_line).and_then(|it| source.get(it as usize));
            (line, counts, text.map(String::as_str))
        })
    }

    fn lines_through(&self, last: Option<u32>) -> impl Iterator<Item = (u32, Counts)> {
        let first = self.function.first_line;
        let measured = || self.measured.iter().map(|(&line, &counts)| (line, counts));
        let range = last.into_iter().flat_map(move |last| first..=last);
        measured()
            .take_while(move |&(line, _)| line < first)
            .chain(range.map(|line| (line, self.measured.get(&line).copied().unwrap_or_default())))
            .chain(measured().skip_while(move |&(line, _)| line < first || Some(line) <= last))
    }
}

/// The tables of one run, or of several that were merged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    tables: Vec<Table>,
}

impl Profile {
    /// In order of file, line and name.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// Adds `other`: sums, and peaks by maximum.
    ///
    /// Two tables are one function's if name, file and first line agree, and their texts do not
    /// differ.
    pub fn merge(&mut self, other: Self) {
        other.tables.into_iter().for_each(|table| self.insert(table));
    }

    /// Asks `find` for the text of each function that came without it, from its first line on.
    ///
    /// The functions come in order of file, so `find` need keep only one file at a time. It returns
    /// no lines for a function whose text it does not have.
    pub fn add_missing_source(&mut self, mut find: impl FnMut(&Table) -> Vec<String>) {
        for table in self.tables.iter_mut().filter(|it| it.function.source.is_empty()) {
            table.function = table.function.clone().with_source(find(table));
        }
    }

    pub(crate) fn insert(&mut self, table: Table) {
        let place = table.function.place();
        let start = self.tables.partition_point(|it| it.function.place() < place);
        let end = self.tables.partition_point(|it| it.function.place() <= place);
        let mut namesakes = self.tables[start..end].iter_mut();
        match namesakes.find(|it| it.function.has_the_text_of(&table.function)) {
            Some(known) => {
                known.function.learn_from(table.function);
                for (line, counts) in table.measured {
                    known.measured.entry(line).or_default().merge(counts);
                }
            }
            None => self.tables.insert(end, table),
        }
    }
}
