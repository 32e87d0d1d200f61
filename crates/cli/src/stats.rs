//! `jitkit stats`: its subcommands, and the options that they share.

mod cpython;
mod diff;
mod input;
mod lines;
mod page;
mod show;
mod wording;

use std::path::Path;

use jitkit_stats::Snapshot;

use crate::outcome::Outcome;
use crate::report::{Cell, Column, Format, Report};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each family's hit ratio and why it failed to specialize, most executions lost first
    Show(show::Show),
    /// Show what moved between two runs, the largest move first
    Diff(diff::Diff),
}

impl Command {
    pub(crate) fn run(&self) -> Outcome {
        match self {
            Self::Show(show) => show.run(),
            Self::Diff(diff) => diff.run(),
        }
        .unwrap_or_else(|error| Outcome::error(error.status(), error))
    }
}

#[derive(clap::Args)]
struct Options {
    #[command(flatten)]
    format: Format,
    /// The CPython release that wrote the dumps, where they do not show it
    #[arg(long, value_name = "3.X")]
    python: Option<cpython::Release>,
    /// Keep only this family; `*` stands for any text. May be repeated
    #[arg(long = "family", value_name = "PATTERN")]
    families: Vec<String>,
    /// How many reasons and details to list for each family [default: 5], or sampled lines [default: 15]
    #[arg(long, value_name = "ROWS")]
    top: Option<usize>,
    /// List all of them
    #[arg(long, conflicts_with = "top")]
    all: bool,
}

impl Options {
    fn read(&self, path: &Path) -> Result<Snapshot, input::Error> {
        let mut snapshot = input::read(path, self.python)?;
        if !self.families.is_empty() {
            snapshot
                .families
                .retain(|name, _| self.families.iter().any(|pattern| matches(pattern, name)));
        }
        Ok(snapshot)
    }

    fn limit(&self, default: usize) -> usize {
        if self.all { usize::MAX } else { self.top.unwrap_or(default) }
    }

    /// Reports as many of the first rows as were asked for, and how many are left.
    fn top_rows(
        &self,
        report: &mut Report,
        columns: &[Column],
        mut rows: impl ExactSizeIterator<Item = Vec<Cell>>,
    ) {
        report.table(columns, rows.by_ref().take(self.limit(5)));
        if rows.len() > 0 {
            report.note(&format!("{} more; `--all` lists them.", rows.len()));
        }
    }
}

/// Ignores ASCII case, so that an opcode's name finds its family.
fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_ascii_lowercase(), name.to_ascii_lowercase());
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let rest = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}
