//! `jitkit stats diff`: what moved between two runs, and whether that is too much.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use jitkit_stats::{Counter, FamilyStats, Snapshot};
use serde::Serialize;

use super::{Options, input, wording};
use crate::outcome::{Outcome, Status};
use crate::quantity::grouped;
use crate::report::Column::{Left, Right};
use crate::report::{Cell, Column, Report};

/// In points. Without it, rounding would put a fall from 80% to 70% past a threshold of 10.
const ROUNDING: f64 = 1e-9;

#[derive(clap::Args)]
pub(crate) struct Diff {
    /// A dump, or a folder of them to sum
    before: PathBuf,
    /// The same, for the run to judge
    after: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Exit 1 if a family's hit ratio fell by more than this many percentage points
    #[arg(long, value_name = "POINTS", value_parser = points)]
    threshold: Option<f64>,
    /// Exempt from the threshold the families that ran fewer times than this in AFTER
    #[arg(long, value_name = "COUNT", default_value_t = 0, requires = "threshold")]
    min_executions: u64,
}

fn points(text: &str) -> Result<f64, &'static str> {
    let points = text.trim_end_matches('%').parse().ok();
    points.filter(|it| (0.0..=100.0).contains(it)).ok_or("expected a number from 0 to 100")
}

#[derive(Serialize)]
struct Comparison<'a> {
    threshold: Option<f64>,
    /// How many samples each run took, if its figures are samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<(u64, u64)>,
    moves: Vec<Move<'a>>,
}

/// A family whose counts differ.
#[derive(Serialize)]
struct Move<'a> {
    family: &'a str,
    hit_ratio_before: Option<f64>,
    hit_ratio_after: Option<f64>,
    points: Option<f64>,
    hits_gained: i64,
    past_threshold: bool,
    before: &'a FamilyStats,
    after: &'a FamilyStats,
}

impl Diff {
    pub(super) fn run(&self) -> Result<Outcome, input::Error> {
        let (before, after) = (self.options.read(&self.before)?, self.options.read(&self.after)?);
        if before.samples.is_some() != after.samples.is_some() {
            let message = "one run has samples and the other counts, which cannot be compared";
            return Ok(Outcome::error(Status::WrongUse, message));
        }
        // A gate with a mistyped pattern, or with nothing to compare, would pass for ever.
        let names = || before.families.keys().chain(after.families.keys());
        let is_idle = |pattern: &&String| !names().any(|name| super::matches(pattern, name));
        if let Some(pattern) = self.options.families.iter().find(is_idle) {
            let message = format!("--family matches nothing in either run: {pattern:?}");
            return Ok(Outcome::error(Status::WrongUse, message));
        }
        if self.threshold.is_some() && after.families.is_empty() {
            return Ok(Outcome::error(Status::Problem, "AFTER counted nothing to compare"));
        }
        let (samples, moves) = (before.samples.zip(after.samples), self.moves(&before, &after));
        let comparison = Comparison { threshold: self.threshold, samples, moves };
        let describe = |report: &mut Report| self.describe(&comparison, report);
        let mut outcome = Outcome::fine(self.options.format.render(&comparison, describe));
        for moved in comparison.moves.iter().filter(|moved| moved.past_threshold) {
            let (family, fall) = (moved.family, -moved.points.unwrap_or(0.0));
            let message =
                format!("{family}: the hit ratio fell {fall:.2} points, past --threshold");
            outcome = outcome.with_error(Status::Problem, message);
        }
        Ok(outcome)
    }

    fn moves<'a>(&self, before: &'a Snapshot, after: &'a Snapshot) -> Vec<Move<'a>> {
        let names: BTreeSet<_> = before.families.keys().chain(after.families.keys()).collect();
        let mut moves: Vec<_> = names
            .into_iter()
            .filter(|name| before.family(name) != after.family(name))
            .map(|name| self.compare(name, before.family(name), after.family(name)))
            .collect();
        moves.sort_by_key(|moved| {
            let executions = [moved.before, moved.after].map(FamilyStats::executions);
            Reverse((moved.hits_gained.unsigned_abs(), executions[0].abs_diff(executions[1])))
        });
        moves
    }

    fn compare<'a>(
        &self,
        family: &'a str,
        before: &'a FamilyStats,
        after: &'a FamilyStats,
    ) -> Move<'a> {
        let (old, new) = (before.hit_ratio(), after.hit_ratio());
        let points = old.zip(new).map(|(old, new)| (new - old) * 100.0);
        let fell_too_far =
            points.zip(self.threshold).is_some_and(|(change, max)| -change > max + ROUNDING);
        Move {
            family,
            hit_ratio_before: old,
            hit_ratio_after: new,
            points,
            hits_gained: hits_gained(before, after),
            past_threshold: fell_too_far && after.executions() >= self.min_executions,
            before,
            after,
        }
    }

    fn describe(&self, comparison: &Comparison<'_>, report: &mut Report) {
        let moves = &comparison.moves;
        if let Some((before, after)) = comparison.samples {
            let [before, after] = [before, after].map(grouped);
            report
                .note(&format!("The figures are samples: of {before} before, and {after} after."));
        }
        if moves.is_empty() {
            report.note("Nothing moved.");
        }
        let figures = ["before", "after", "points", "hits gained"].map(Right);
        let columns = [&[Left("family")], &figures[..], &[Left("")]].concat();
        report.table(&columns, moves.iter().map(Move::overview));

        for &Move { family, before, after, .. } in moves {
            report.heading(family);
            let counters = Counter::ALL
                .iter()
                .filter(|&&counter| before.counts[counter] != after.counts[counter]);
            let rows = counters.map(|&counter| {
                change_row(
                    [before.counts[counter], after.counts[counter]],
                    [Cell::new(counter.name())],
                )
            });
            report.table(&change_columns(&[Left("counter")]), rows);

            let rows = changes(&before.failure_kinds, &after.failure_kinds)
                .map(|(reason, counts)| change_row(counts, [wording::reason(reason)]));
            self.options.top_rows(report, &change_columns(&[Left("reason")]), rows);

            let rows = changes(&before.detailed, &after.detailed)
                .map(|(key, counts)| change_row(counts, wording::detail(key)));
            self.options.top_rows(report, &change_columns(&wording::DETAIL_COLUMNS), rows);
        }
    }
}

/// The size of a move: the hits of the second run, less those it would have had at the old ratio.
///
/// Points alone would rank a family that ran twice above the hot loop, and counts alone would take
/// a longer run for a change. Where a family did not run, nothing missed, so its ratio counts as 1.
fn hits_gained(before: &FamilyStats, after: &FamilyStats) -> i64 {
    let [old, new] = [before, after].map(|family| family.hit_ratio().unwrap_or(1.0));
    let executions = if after.executions() > 0 { after } else { before }.executions();
    ((new - old) * executions as f64).round() as i64
}

impl Move<'_> {
    fn overview(&self) -> Vec<Cell> {
        let (sign, style) = match self.hits_gained {
            ..0 => ("-", AnsiColor::Red.on_default()),
            0 => ("", Style::new()),
            1.. => ("+", AnsiColor::Green.on_default()),
        };
        vec![
            Cell::new(self.family),
            wording::percent(self.hit_ratio_before),
            wording::percent(self.hit_ratio_after),
            Cell::styled(self.points.map_or("-".into(), |points| format!("{points:+.1}")), style),
            Cell::styled(format!("{sign}{}", grouped(self.hits_gained.unsigned_abs())), style),
            Cell::new(if self.past_threshold { "past the threshold" } else { "" }),
        ]
    }
}

/// The keys whose counts differ, the largest difference first.
fn changes<'a, K: Ord>(
    before: &'a BTreeMap<K, u64>,
    after: &'a BTreeMap<K, u64>,
) -> impl ExactSizeIterator<Item = (&'a K, [u64; 2])> {
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let counts = |key| [before, after].map(|table| table.get(key).copied().unwrap_or(0));
    let mut rows: Vec<_> = keys.into_iter().map(|key| (key, counts(key))).collect();
    rows.retain(|(_, [before, after])| before != after);
    rows.sort_by_key(|&(_, [before, after])| Reverse(before.abs_diff(after)));
    rows.into_iter()
}

fn change_columns(labels: &[Column]) -> Vec<Column> {
    [&["before", "after", "change"].map(Right), labels].concat()
}

fn change_row([before, after]: [u64; 2], labels: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
    let sign = if after < before { '-' } else { '+' };
    let change = format!("{sign}{}", grouped(before.abs_diff(after)));
    [grouped(before), grouped(after), change].map(Cell::new).into_iter().chain(labels).collect()
}
