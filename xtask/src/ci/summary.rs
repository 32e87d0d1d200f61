//! The table that `ci` ends with, and its verdict.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::tool::Unavailable;

#[derive(Deserialize, Serialize)]
pub(super) struct Summary {
    strict: bool,
    rows: Vec<Row>,
}

#[derive(Deserialize, Serialize)]
struct Row {
    name: String,
    outcome: Outcome,
    time: Option<Duration>,
    reason: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
enum Outcome {
    Passed,
    Failed,
    NotRun,
}

impl Summary {
    pub(super) fn new(strict: bool) -> Self {
        Self { strict, rows: Vec::new() }
    }

    pub(super) fn add_step(&mut self, name: &str, result: Result<()>, time: Duration) {
        let (outcome, reason) = match result {
            Ok(()) => (Outcome::Passed, String::new()),
            Err(error) => match error.downcast_ref::<Unavailable>() {
                Some(missing) => (Outcome::NotRun, missing.to_string()),
                None => (Outcome::Failed, error.to_string()),
            },
        };
        self.rows.push(Row { name: name.to_owned(), outcome, time: Some(time), reason });
    }

    /// Adds a row under the last step for each line `name: reason`.
    pub(super) fn add_tests_not_run(&mut self, lines: &str) {
        // Tests run in parallel, so the order of the lines means nothing.
        for line in lines.lines().filter(|line| !line.is_empty()).collect::<BTreeSet<_>>() {
            let (name, reason) = line.split_once(": ").unwrap_or((line, "no reason given"));
            self.rows.push(Row {
                name: format!("  {name}"),
                outcome: Outcome::NotRun,
                time: None,
                reason: reason.to_owned(),
            });
        }
    }

    /// The rows of both, judged as strictly as this one's.
    pub(super) fn followed_by(mut self, other: Self) -> Self {
        self.rows.extend(other.rows);
        self
    }

    pub(super) fn succeeded(&self) -> bool {
        self.count(Outcome::Failed) == 0
    }

    fn count(&self, outcome: Outcome) -> usize {
        let counted_as = |row: &Row| match row.outcome {
            Outcome::NotRun if self.strict => Outcome::Failed,
            other => other,
        };
        self.rows.iter().filter(|row| counted_as(row) == outcome).count()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
        for Row { name, outcome, time, reason } in &self.rows {
            let outcome = match outcome {
                Outcome::Passed => "passed",
                Outcome::Failed => "FAILED",
                Outcome::NotRun if self.strict => "FAILED (not run)",
                Outcome::NotRun => "not run",
            };
            let time = time.map(|time| format!("{:.1} s", time.as_secs_f64())).unwrap_or_default();
            // The whole error was printed when the step ended.
            let reason = reason.lines().next().unwrap_or_default();
            let line = format!("{name:<width$}  {time:>8}  {outcome}  {reason}");
            writeln!(f, "{}", line.trim_end())?;
        }
        let [passed, failed, skipped] =
            [Outcome::Passed, Outcome::Failed, Outcome::NotRun].map(|outcome| self.count(outcome));
        write!(f, "\n{passed} passed, {failed} failed, {skipped} skipped")
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[track_caller]
    fn check(strict: bool, result: Result<()>, tests_not_run: &str, success: bool, table: &str) {
        let mut summary = Summary::new(strict);
        summary.add_step("step", result, Duration::from_millis(1500));
        summary.add_tests_not_run(tests_not_run);
        assert_eq!(summary.to_string(), table);
        assert_eq!(summary.succeeded(), success);
    }

    #[test]
    fn an_error_fails_and_shows_its_first_line() {
        let table = "step     1.5 s  FAILED  broken\n\n0 passed, 1 failed, 0 skipped";
        check(false, Err(anyhow!("broken\nin two places")), "", false, table);
    }

    #[test]
    fn a_missing_tool_fails_only_when_strict() {
        let missing = || Err(anyhow!("exit code 1").context(Unavailable("no npm".into())));
        let table = "step     1.5 s  not run  no npm\n\n0 passed, 0 failed, 1 skipped";
        check(false, missing(), "", true, table);
        let table = "step     1.5 s  FAILED (not run)  no npm\n\n0 passed, 1 failed, 0 skipped";
        check(true, missing(), "", false, table);
    }

    #[test]
    fn rows_from_another_process_count_as_strictly() {
        let mut there = Summary::new(false);
        there.add_tests_not_run("spark: no Java");
        let there = serde_json::from_str(&serde_json::to_string(&there).unwrap()).unwrap();
        assert!(!Summary::new(true).followed_by(there).succeeded());
    }

    #[test]
    fn tests_that_did_not_run_are_listed_once_and_fail_only_when_strict() {
        let lines = "s3::put: no server: install one\nfull_disk\nfull_disk\n";
        let table = "\
step            1.5 s  passed
  full_disk            not run  no reason given
  s3::put              not run  no server: install one

1 passed, 0 failed, 2 skipped";
        check(false, Ok(()), lines, true, table);
        let table = table
            .replace("not run", "FAILED (not run)")
            .replace("0 failed, 2 skipped", "2 failed, 0 skipped");
        check(true, Ok(()), lines, false, &table);
    }
}
