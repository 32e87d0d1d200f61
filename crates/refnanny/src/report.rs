//! What went wrong in a function, as data, as text and as JSON.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::ledger::distinct;

/// The most faults that the text of one report lists.
const SHOWN_FAULTS: usize = 20;

/// The faults of one function: in one call, or folded over many.
///
/// Its text has the `REFNANNY:` lines of Cython's checker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The function.
    pub function: String,
    /// Its file.
    pub file: String,
    /// The line where its context starts.
    pub line: u32,
    /// How many calls had faults.
    pub calls: u64,
    /// Each different fault, once.
    pub faults: Vec<Fault>,
}

/// A fault, with its repeats folded in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// What it is.
    #[serde(flatten)]
    pub kind: FaultKind,
    /// How often it happened; for a leak, how many references were left.
    pub count: u64,
}

/// What a [`Fault`] is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A null was acquired or released.
    #[non_exhaustive]
    Null {
        /// Where.
        line: u32,
    },
    /// A reference was released that was not held. The real count was left alone.
    #[non_exhaustive]
    OverRelease {
        /// Where.
        line: u32,
        /// Where the object had first and last been acquired, if it is among the last 64 let go.
        acquired: Vec<u32>,
        /// Where its last reference had been released, likewise.
        released: Option<u32>,
    },
    /// References were still held at the end.
    #[non_exhaustive]
    Leak {
        /// The type of the object, when it was acquired.
        #[serde(rename = "type")]
        type_name: String,
        /// The lines that acquired it since it was last not held. One of them lacks its release.
        acquired: Vec<u32>,
    },
}

impl Report {
    /// The report as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report has only strings and numbers")
    }

    /// The same report in the lines of another `file`, such as the source of generated code.
    #[must_use]
    pub fn relocated(&self, file: &str, line_in_file: impl Fn(u32) -> u32) -> Self {
        let all = |lines: &[u32]| distinct(lines.iter().map(|&line| line_in_file(line)).collect());
        let relocate = |kind: &FaultKind| match kind {
            FaultKind::Null { line } => FaultKind::Null { line: line_in_file(*line) },
            FaultKind::OverRelease { line, acquired, released } => FaultKind::OverRelease {
                line: line_in_file(*line),
                acquired: all(acquired),
                released: released.map(&line_in_file),
            },
            FaultKind::Leak { type_name, acquired } => {
                FaultKind::Leak { type_name: type_name.clone(), acquired: all(acquired) }
            }
        };
        let (function, line) = (self.function.clone(), line_in_file(self.line));
        let mut report =
            Self { function, file: file.into(), line, calls: self.calls, faults: Vec::new() };
        for fault in &self.faults {
            report.fold(relocate(&fault.kind), fault.count);
        }
        report
    }

    /// Adds a fault, keeping them in order, and says whether it is a new one.
    pub(crate) fn fold(&mut self, kind: FaultKind, count: u64) -> bool {
        let place = self.faults.binary_search_by(|fault| fault.kind.cmp(&kind));
        match place {
            Ok(index) => self.faults[index].count = self.faults[index].count.saturating_add(count),
            Err(index) => self.faults.insert(index, Fault { kind, count }),
        }
        place.is_err()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}()", Text(&self.file), Text(&self.function))?;
        if self.calls > 1 {
            write!(f, ", in {} calls", self.calls)?;
        }
        let mut is_first_leak = true;
        for Fault { kind, count } in self.faults.iter().take(SHOWN_FAULTS) {
            match kind {
                FaultKind::Null { line } => write!(f, "\nREFNANNY: NULL argument on line {line}")?,
                FaultKind::OverRelease { line, acquired, released } => {
                    write!(f, "\nREFNANNY: Too many decrefs on line {line}")?;
                    write!(f, ", reference acquired on lines {acquired:?}")?;
                    if let Some(released) = released {
                        write!(f, ", released on line {released}")?;
                    }
                }
                FaultKind::Leak { type_name, acquired } => {
                    if std::mem::take(&mut is_first_leak) {
                        f.write_str("\nREFNANNY: References leaked:")?;
                    }
                    let lines: Vec<String> = acquired.iter().map(u32::to_string).collect();
                    let lines = lines.join(", ");
                    write!(f, "\n  ({count}) acquired on lines: {lines} [{}]", Text(type_name))?;
                    continue;
                }
            }
            if *count > 1 {
                write!(f, " ({count} times)")?;
            }
        }
        match self.faults.len().saturating_sub(SHOWN_FAULTS) {
            0 => Ok(()),
            rest => write!(f, "\nREFNANNY: and {rest} more"),
        }
    }
}

/// A name, whose control characters can neither break a line nor steer a terminal.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match steers(c) {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}

/// Controls, line separators, and the marks that reorder text.
fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
