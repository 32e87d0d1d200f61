//! A profile as JSON. `docs/memprof.md` has the format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use serde_json::error::Category;

use crate::{Counts, Function, Outside, Process, Profile, Table};

const FORMAT: &str = "jitkit-memprof";
const VERSION: u32 = 1;
/// A stated range costs a few bytes in the file, and a row for each of its lines in a report.
const MAX_STATED_LINES: u64 = 10 * Function::MAX_LINES as u64;

#[derive(Serialize, Deserialize)]
struct Head {
    format: Option<String>,
    version: Option<u32>,
}

/// What follows the head. A profile that followed no live blocks has functions alone.
#[derive(Serialize, Deserialize)]
struct Body<'a> {
    functions: Option<Vec<StoredTable<'a>>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    outside: BTreeMap<Outside, StoredOutside>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    processes: Cow<'a, [Process]>,
}

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    head: Head,
    #[serde(flatten)]
    body: Body<'a>,
}

#[derive(Serialize, Deserialize)]
struct StoredOutside {
    allocated: u64,
    freed: u64,
    retained: u64,
    at_peak: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredTable<'a> {
    name: Cow<'a, str>,
    file: Cow<'a, str>,
    first_line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_line: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    abridged: bool,
    #[serde(default)]
    source: Cow<'a, [String]>,
    lines: Vec<StoredLine>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct StoredLine {
    line: u32,
    hits: u64,
    allocated: u64,
    freed: u64,
    /// For other readers.
    #[serde(skip_deserializing)]
    net: i64,
    peak: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    retained: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at_peak: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncounted: Option<u64>,
}

/// Why a text is no profile.
#[derive(Debug)]
pub struct ReadError(String);

impl Profile {
    /// The text of a profile file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.file()).expect("every key is a string") + "\n"
    }

    /// Writes that text piece by piece, which needs little memory.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut out, &self.file())?;
        writeln!(out)
    }

    fn file(&self) -> File<'_> {
        let has_owners = self.has_owners();
        let outside = |(&outside, &Counts { allocated, freed, retained, at_peak, .. })| {
            (outside, StoredOutside { allocated, freed, retained, at_peak })
        };
        let functions = self.tables().iter().map(|table| StoredTable::new(table, has_owners));
        File {
            head: Head { format: Some(FORMAT.into()), version: Some(VERSION) },
            body: Body {
                functions: Some(functions.collect()),
                outside: self.outside.iter().map(outside).collect(),
                processes: self.processes().into(),
            },
        }
    }

    /// Reads the text of a profile file.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        let text = text.trim_start_matches('\u{feff}');
        // The head first, since a later version may lay out its functions in any way.
        let head: Head = serde_json::from_str(text).map_err(ReadError::parsing)?;
        match (head.format.as_deref(), head.version) {
            (Some(FORMAT), Some(VERSION)) => Ok(()),
            (Some(FORMAT), Some(other)) => Err(format!("it has version {other}; upgrade jitkit")),
            (Some(FORMAT), None) => Err("it has no \"version\"".into()),
            (Some(other), _) => Err(format!("its format is {other:?}, not {FORMAT:?}")),
            (None, _) => Err("it has no \"format\"".into()),
        }
        .map_err(ReadError)?;
        let body: Body<'_> = serde_json::from_str(text).map_err(ReadError::parsing)?;
        let stored = body.functions.ok_or_else(|| ReadError("it has no \"functions\"".into()))?;
        if stored.iter().map(StoredTable::stated_lines).sum::<u64>() > MAX_STATED_LINES {
            let cause = format!("its ranges hold more than {MAX_STATED_LINES} lines");
            return Err(ReadError(cause));
        }
        let mut tables: Vec<_> = stored.into_iter().map(StoredTable::into_table).collect();
        // So that each is inserted at the end.
        tables.sort_by(|a, b| a.function.place().cmp(&b.function.place()));
        let mut profile = Self::default();
        tables.into_iter().for_each(|table| profile.insert(table));
        for (outside, StoredOutside { allocated, freed, retained, at_peak }) in body.outside {
            let counts = Counts { allocated, freed, retained, at_peak, ..Counts::default() };
            profile.add_outside(outside, counts);
        }
        body.processes.into_owned().into_iter().for_each(|it| profile.add_process(it));
        Ok(profile)
    }
}

impl<'a> StoredTable<'a> {
    fn new(Table { function, measured }: &'a Table, has_owners: bool) -> Self {
        let line = |(&line, counts): (&u32, &Counts)| {
            let Counts { hits, allocated, freed, peak, retained, at_peak, uncounted } = *counts;
            let [retained, at_peak] =
                [retained, at_peak].map(|bytes| (has_owners || bytes != 0).then_some(bytes));
            let (net, uncounted) = (counts.net(), Some(uncounted).filter(|&bytes| bytes != 0));
            StoredLine { line, hits, allocated, freed, net, peak, retained, at_peak, uncounted }
        };
        Self {
            name: function.name().into(),
            file: function.file().into(),
            first_line: function.first_line,
            last_line: function.last_line,
            abridged: function.is_abridged,
            source: function.source().into(),
            lines: measured.iter().map(line).collect(),
        }
    }

    fn stated_lines(&self) -> u64 {
        self.last_line.map_or(0, |last| u64::from(last.saturating_sub(self.first_line)) + 1)
    }

    fn into_table(self) -> Table {
        let function = Function::new(self.name, self.file, self.first_line).abridged(self.abridged);
        let function = self.last_line.into_iter().fold(function, Function::through);
        let mut table =
            Table { function: function.with_source(&*self.source), measured: [].into() };
        for stored @ StoredLine { line, hits, allocated, freed, peak, .. } in self.lines {
            let [retained, at_peak, uncounted] =
                [stored.retained, stored.at_peak, stored.uncounted].map(Option::unwrap_or_default);
            let counts = Counts { hits, allocated, freed, peak, retained, at_peak, uncounted };
            table.measured.entry(line).or_default().merge(counts);
        }
        table
    }
}

impl ReadError {
    fn parsing(error: serde_json::Error) -> Self {
        Self(match error.classify() {
            Category::Eof => format!("it is cut off at line {}", error.line().max(1)),
            Category::Syntax => format!("it is not JSON: {error}"),
            Category::Data | Category::Io => error.to_string(),
        })
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not a whole jitkit profile: {}", self.0)
    }
}

impl std::error::Error for ReadError {}
