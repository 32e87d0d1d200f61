//! The result: counts by line, by function.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Change, Function};

/// A merged profile keeps this many processes: those with the highest peaks.
const MAX_PROCESSES: usize = 16;
/// Starting and stopping a profiler allocates a little on no measured line, which is not worth a row.
const LEAST_OUTSIDE: u64 = 64 << 10;

/// What one line did, in bytes.
///
/// `allocated`, `freed` and `peak` include the line's callees. The other sizes give each byte to the
/// innermost measured line alone.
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
    /// What it allocated that was still alive at the end.
    pub retained: u64,
    /// What it allocated that was alive at the process's peak.
    pub at_peak: u64,
    /// Growth of the resident size that no counted allocation explains.
    pub uncounted: u64,
}

impl Counts {
    /// What it allocated, less what it freed.
    pub fn net(&self) -> i64 {
        let net = i128::from(self.allocated) - i128::from(self.freed);
        net.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, change: Change) {
        self.allocated = self.allocated.saturating_add(change.allocated);
        self.freed = self.freed.saturating_add(change.freed);
        self.peak = self.peak.max(change.peak);
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        self.hits = self.hits.saturating_add(other.hits);
        self.allocated = self.allocated.saturating_add(other.allocated);
        self.freed = self.freed.saturating_add(other.freed);
        self.peak = self.peak.max(other.peak);
        self.retained = self.retained.saturating_add(other.retained);
        self.at_peak = self.at_peak.max(other.at_peak);
        self.uncounted = self.uncounted.saturating_add(other.uncounted);
    }
}

/// Who allocated while on no measured line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outside {
    /// The thread that started the profiler.
    UnmeasuredCode,
    /// Any other thread.
    OtherThreads,
}

impl fmt::Display for Outside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnmeasuredCode => "unmeasured code",
            Self::OtherThreads => "other threads",
        })
    }
}

/// What one process had alive, of all that it allocated while it was measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// When measuring began, in milliseconds since 1970.
    pub started_ms: u64,
    /// The most that was alive at once.
    pub peak: u64,
    /// The length of one step of the timeline.
    pub step_ms: u64,
    /// The most that was alive in each step. There are at most 512.
    pub timeline: Vec<i64>,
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
        let lines = self.lines_through(last_text.max(*last_line));
        lines.map(|(line, counts)| (line, counts, self.function.text_of(line)))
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
    pub(crate) outside: BTreeMap<Outside, Counts>,
    processes: Vec<Process>,
}

impl Profile {
    /// In order of file, line and name.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// What was allocated on no measured line, where that is 64 KiB or more.
    pub fn outside(&self) -> impl Iterator<Item = (Outside, Counts)> {
        let all = self.outside.iter().map(|(&outside, &counts)| (outside, counts));
        all.filter(|(_, counts)| counts.allocated.max(counts.freed) >= LEAST_OUTSIDE)
    }

    /// The processes that were measured, the highest peak first.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// Whether live blocks were followed. If not, there are no [processes](Self::processes), and
    /// `retained` and `at_peak` are unknown.
    pub fn has_owners(&self) -> bool {
        !self.processes.is_empty()
    }

    /// Adds to what was allocated on no measured line.
    pub fn add_outside(&mut self, outside: Outside, counts: Counts) {
        self.outside.entry(outside).or_default().merge(counts);
    }

    /// Adds a process that was measured.
    pub fn add_process(&mut self, process: Process) {
        self.processes.push(process);
        self.processes.sort_by_key(|process| Reverse(process.peak));
        self.processes.truncate(MAX_PROCESSES);
    }

    /// Adds `other`: sums, and both kinds of peak by maximum.
    ///
    /// Two tables are one function's if name, file and first line agree, and their texts do not
    /// differ.
    pub fn merge(&mut self, other: Self) {
        other.tables.into_iter().for_each(|table| self.insert(table));
        other.outside.into_iter().for_each(|(outside, counts)| self.add_outside(outside, counts));
        other.processes.into_iter().for_each(|process| self.add_process(process));
    }

    /// Asks `find` for the text of each function that came without it, from its first line on.
    ///
    /// The functions come in order of file, so `find` need keep only one file at a time. It returns
    /// no lines for a function whose text it does not have.
    pub fn add_missing_source(&mut self, mut find: impl FnMut(&Table) -> Vec<String>) {
        for table in self.tables.iter_mut().filter(|table| table.function.source.is_empty()) {
            table.function = table.function.clone().with_source(find(table));
        }
    }

    pub(crate) fn insert(&mut self, table: Table) {
        let place = table.function.place();
        let start = self.tables.partition_point(|known| known.function.place() < place);
        let end = self.tables.partition_point(|known| known.function.place() <= place);
        let mut namesakes = self.tables[start..end].iter_mut();
        match namesakes.find(|known| known.function.has_the_text_of(&table.function)) {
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
