//! The table that `matrix` ends with, and its verdict.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fmt, iter};

use crate::tool::Unavailable;

/// What became of one cell.
#[derive(Clone)]
pub(super) enum Outcome {
    /// So many tests have passed, and these others could not run.
    Ran {
        count: usize,
        skipped: Vec<Skipped>,
    },
    Checked,
    Failed(String),
    /// The machine lacks something.
    Unavailable(String),
    /// It is not meant to run, on any machine.
    Left(&'static str),
}

/// Why one test did not run. The variants are [`Outcome`]'s.
#[derive(Clone)]
pub(super) enum Skipped {
    Unavailable(String),
    Left(&'static str),
}

impl From<anyhow::Error> for Outcome {
    /// Prints the whole error, and keeps its first line.
    fn from(error: anyhow::Error) -> Self {
        eprintln!("{error:#}");
        match error.downcast_ref::<Unavailable>() {
            Some(missing) => Self::Unavailable(missing.to_string()),
            None => Self::Failed(error.to_string().lines().next().unwrap_or_default().into()),
        }
    }
}

impl Outcome {
    fn fails(&self, strict: bool) -> bool {
        let lacks = |test: &Skipped| matches!(test, Skipped::Unavailable(_));
        match self {
            Self::Failed(_) => true,
            Self::Unavailable(_) => strict,
            Self::Ran { skipped, .. } => strict && skipped.iter().any(lacks),
            Self::Checked | Self::Left(_) => false,
        }
    }

    fn words(&self, strict: bool) -> String {
        match self {
            Self::Failed(_) => "FAILED".into(),
            _ if self.fails(strict) => "FAILED (not run)".into(),
            Self::Ran { count: 0, .. } | Self::Unavailable(_) | Self::Left(_) => "not run".into(),
            Self::Ran { count, .. } => format!("ran {count}"),
            Self::Checked => "only checked".into(),
        }
    }

    fn notes(&self) -> Vec<String> {
        match self {
            Self::Ran { skipped, .. } => {
                let mut counts = BTreeMap::<&str, usize>::new();
                for test in skipped {
                    let reason = match test {
                        Skipped::Unavailable(reason) => reason.as_str(),
                        Skipped::Left(reason) => reason,
                    };
                    *counts.entry(reason).or_default() += 1;
                }
                counts.iter().map(|(reason, count)| format!("{count} not run: {reason}")).collect()
            }
            Self::Checked => Vec::new(),
            Self::Failed(reason) | Self::Unavailable(reason) => vec![reason.clone()],
            Self::Left(reason) => vec![(*reason).into()],
        }
    }
}

/// Columns come in the order in which they end. A cell that was never set is blank.
#[derive(Default)]
pub(super) struct Table<'a> {
    strict: bool,
    rows: Vec<&'a str>,
    times: Vec<(&'a str, Duration)>,
    cells: BTreeMap<(&'a str, &'a str), Outcome>,
}

impl<'a> Table<'a> {
    pub(super) fn new(strict: bool, rows: Vec<&'a str>) -> Self {
        Self { strict, rows, ..Self::default() }
    }

    pub(super) fn set(&mut self, row: &'a str, column: &'a str, outcome: Outcome) {
        self.cells.insert((row, column), outcome);
    }

    pub(super) fn end_column(&mut self, column: &'a str, time: Duration) {
        self.times.push((column, time));
    }

    pub(super) fn succeeded(&self) -> bool {
        !self.cells.values().any(|outcome| outcome.fails(self.strict))
    }

    /// Whether it would succeed if it were strict.
    pub(super) fn is_complete(&self) -> bool {
        !self.cells.values().any(|outcome| outcome.fails(true))
    }

    /// A cell's text. Its notes join `notes`, unless they are there already.
    fn cell(&self, row: &str, column: &str, notes: &mut Vec<String>) -> String {
        let Some(outcome) = self.cells.get(&(row, column)) else { return String::new() };
        let mut text = outcome.words(self.strict);
        for note in outcome.notes() {
            let index = notes.iter().position(|it| *it == note).unwrap_or_else(|| {
                notes.push(note);
                notes.len() - 1
            });
            text += &format!(" [{}]", index + 1);
        }
        text
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |label: &str, cell: &mut dyn FnMut(&str, Duration) -> String| {
            let cells = self.times.iter().map(|&(column, time)| cell(column, time));
            Vec::from_iter(iter::once(label.to_owned()).chain(cells))
        };
        let mut notes = Vec::new();
        let mut lines = vec![line("", &mut |column, _| column.into())];
        for row in &self.rows {
            lines.push(line(row, &mut |column, _| self.cell(row, column, &mut notes)));
        }
        lines.push(line("", &mut |_, time| format!("{} s", time.as_secs())));

        let width = |index: usize| lines.iter().map(|line| line[index].len()).max().unwrap_or(0);
        for line in &lines {
            let padded = line.iter().enumerate().map(|(i, cell)| format!("{cell:0$}  ", width(i)));
            writeln!(f, "{}", padded.collect::<String>().trim_end())?;
        }
        (1..).zip(notes).try_for_each(|(number, note)| write!(f, "\n[{number}] {note}"))
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    fn ran(skipped: Skipped) -> Outcome {
        Outcome::Ran { count: 7, skipped: vec![skipped; 2] }
    }

    #[test]
    fn each_reason_is_given_once_below_the_table() {
        let mut table = Table::new(false, vec!["core", "cli"]);
        table.set("core", "arm", ran(Skipped::Left("no server")));
        table.set("cli", "arm", Outcome::Left("too heavy"));
        table.set("core", "mac", Outcome::Checked);
        table.set("cli", "mac", Outcome::Left("too heavy"));
        table.set("cli", "win", anyhow!("broken\nin two places").into());
        ["arm", "mac", "win"].iter().for_each(|it| table.end_column(it, Duration::from_secs(3)));
        let expected = "      arm          mac           win
core  ran 7 [1]    only checked
cli   not run [2]  not run [2]   FAILED [3]
      3 s          3 s           3 s

[1] 2 not run: no server
[2] too heavy
[3] broken";
        assert_eq!(table.to_string(), expected);
    }

    #[test]
    fn strict_fails_on_what_the_machine_lacks_and_not_on_what_is_left_out() {
        for (outcome, lenient, strict) in [
            (anyhow!("broken").into(), false, false),
            (anyhow!("exit code 1").context(Unavailable("no qemu".into())).into(), true, false),
            (ran(Skipped::Unavailable("no root".into())), true, false),
            (ran(Skipped::Left("no server")), true, true),
            (Outcome::Left("too heavy"), true, true),
        ] {
            let succeeds = |strict| {
                let mut table = Table::new(strict, vec!["row"]);
                table.set("row", "column", Outcome::clone(&outcome));
                table.succeeded()
            };
            assert_eq!([false, true].map(succeeds), [lenient, strict]);
        }
    }
}
