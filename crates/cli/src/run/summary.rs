//! What the processes of one run loaded and compiled.

use std::collections::HashMap;
use std::io::BufRead;
use std::time::Duration;

use jitkit_cache::journal::{Line, Outcome};
use serde::Serialize;

use crate::quantity::{duration, grouped};
use crate::report::{Cell, Column, Report};

const FIRST_ROWS: usize = 20;

#[derive(Default, Serialize)]
pub(super) struct Summary {
    loaded: u64,
    pub(super) compiled: u64,
    pub(super) uncachable: u64,
    /// The entries that were to go to the remote, and did not arrive.
    pub(super) not_uploaded: u64,
    saved_seconds: f64,
    /// In the order in which their compiles ended.
    not_loaded: Vec<NotLoaded>,
    /// Whether each of those entries has arrived, by its key.
    #[serde(skip)]
    uploads: HashMap<String, bool>,
}

#[derive(Serialize)]
struct NotLoaded {
    overload: String,
    outcome: &'static str,
    reason: String,
}

impl Summary {
    pub(super) fn read(journal: impl BufRead) -> Self {
        let mut summary = Self::default();
        for text in journal.split(b'\n').map_while(Result::ok) {
            if let Some(line) = Line::parse(&String::from_utf8_lossy(&text)) {
                summary.add(line);
            }
        }
        summary.not_uploaded = summary.uploads.values().filter(|&&arrived| !arrived).count() as u64;
        summary
    }

    fn add(&mut self, line: Line<'_>) {
        let (count, outcome) = match line.outcome {
            Outcome::Loaded => {
                self.loaded += 1;
                self.saved_seconds += line.compile_time.as_secs_f64();
                return;
            }
            Outcome::Uploading | Outcome::Uploaded => {
                *self.uploads.entry(line.reason.into()).or_default() |=
                    line.outcome == Outcome::Uploaded;
                return;
            }
            Outcome::Compiled => (&mut self.compiled, "compiled"),
            Outcome::Uncachable => (&mut self.uncachable, "uncachable"),
        };
        *count += 1;
        let (overload, reason) = (line.overload.into(), line.reason.into());
        self.not_loaded.push(NotLoaded { overload, outcome, reason });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.loaded == 0 && self.not_loaded.is_empty()
    }

    pub(super) fn describe(&self, report: &mut Report, all: bool, has_failed: bool) {
        if self.is_empty() && has_failed {
            return report.note("jitkit: the command failed before anything used the cache.");
        }
        if self.is_empty() {
            return report.note(
                "jitkit: nothing used the cache. A Numba program needs jitkit in its own Python, \
                 and a folder that it can use.",
            );
        }
        for kind in ["compiled", "uncachable"] {
            let mut rows = self.not_loaded.iter().filter(|row| row.outcome == kind);
            let shown = rows.by_ref().take(if all { usize::MAX } else { FIRST_ROWS });
            report.table(
                &[Column::Left(kind), Column::Left("why")],
                shown.map(|row| vec![Cell::new(&row.overload), Cell::new(&row.reason)]),
            );
            if let rest @ 1.. = rows.count() {
                report.note(&format!("{} more; `--all` lists them.", grouped(rest as u64)));
            }
        }
        let [loaded, compiled, uncachable] =
            [self.loaded, self.compiled, self.uncachable].map(grouped);
        let saved = duration(Duration::try_from_secs_f64(self.saved_seconds).unwrap_or_default());
        let lost = match self.not_uploaded {
            0 => String::new(),
            lost => format!("; {} not uploaded", grouped(lost)),
        };
        report.note(&format!(
            "jitkit: {loaded} loaded, saving {saved}; {compiled} compiled; {uncachable} uncachable{lost}"
        ));
    }
}
