//! `jitkit stats show`: one run's families, worst first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anstyle::AnsiColor;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jitkit_stats::{Counter, FamilyStats, Snapshot};

use super::{Options, input, lines, page, wording};
use crate::outcome::{Outcome, Status};
use crate::output;
use crate::quantity::grouped;
use crate::report::Column::{Left, Right};
use crate::report::{Cell, Report};

const BAR_WIDTH: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Show {
    /// A dump, or a folder of them to sum
    path: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Keep only the families in which this counter is above zero
    #[arg(long, value_name = "COUNTER", value_parser = counter_by_name())]
    having: Option<Counter>,
    /// Also write the lines of a sampled run to this file, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn counter_by_name() -> impl TypedValueParser<Value = Counter> {
    let counters = || Counter::ALL.iter().copied();
    PossibleValuesParser::new(counters().map(Counter::name))
        .try_map(move |name| counters().find(|it| it.name() == name).ok_or("no such counter"))
}

impl Show {
    pub(super) fn run(&self) -> Result<Outcome, input::Error> {
        let mut snapshot = self.options.read(&self.path)?;
        if let Some(counter) = self.having {
            snapshot.families.retain(|_, family| family.counts[counter] > 0);
        }
        let describe = |report: &mut Report| self.describe(&snapshot, report);
        let outcome = Outcome::fine(self.options.format.render(&snapshot, describe));
        let Some(path) = &self.html else { return Ok(outcome) };
        if snapshot.samples.is_none() {
            let message = "--html needs a dump of samples, from `python -m jitkit.stats -o FILE`";
            return Ok(Outcome::error(Status::WrongUse, message));
        }
        // The input is a dump, or a folder in which a file of the page's name would be one.
        let inputs = [self.path.clone(), self.path.join(path.file_name().unwrap_or_default())];
        Ok(match output::write(path, &page::of(&snapshot), &inputs) {
            Ok(()) => outcome,
            Err(error) => outcome.with_error(error.status(), error),
        })
    }

    fn describe(&self, snapshot: &Snapshot, report: &mut Report) {
        let families = worst_first(snapshot);
        if snapshot.samples.is_some() {
            lines::describe(snapshot, self.options.limit(15), report);
            if !families.is_empty() {
                report.heading("Samples by family");
            }
            return overview(&families, "steady", report);
        }
        if families.is_empty() {
            let filtered = self.having.is_some() || !self.options.families.is_empty();
            report.note(if filtered { "No family matches." } else { "Nothing was counted." });
        }
        overview(&families, "ratio", report);
        for (name, family) in families {
            if !family.failure_kinds.is_empty() || !family.detailed.is_empty() {
                report.heading(name);
                self.reasons(family, report);
                self.details(family, report);
            }
        }
    }

    fn reasons(&self, family: &FamilyStats, report: &mut Report) {
        let total: f64 = family.failure_kinds.values().map(|&count| count as f64).sum();
        let rows = commonest_first(&family.failure_kinds).map(|(reason, count)| {
            let share = wording::percent((total > 0.0).then(|| count as f64 / total));
            vec![Cell::new(grouped(count)), share, wording::reason(reason)]
        });
        self.options.top_rows(report, &[Right("failures"), Right("share"), Left("reason")], rows);
    }

    fn details(&self, family: &FamilyStats, report: &mut Report) {
        let rows = commonest_first(&family.detailed).map(|(key, count)| {
            [Cell::new(grouped(count))].into_iter().chain(wording::detail(key)).collect()
        });
        let columns = [&[Right("count")], &wording::DETAIL_COLUMNS[..]].concat();
        self.options.top_rows(report, &columns, rows);
    }
}

/// The most executions lost first, then the busiest.
fn worst_first(snapshot: &Snapshot) -> Vec<(&String, &FamilyStats)> {
    let mut families: Vec<_> = snapshot.families.iter().collect();
    families.retain(|(_, family)| **family != FamilyStats::default());
    families.sort_by_key(|(_, family)| Reverse((family.lost(), family.executions())));
    families
}

fn commonest_first<K>(table: &BTreeMap<K, u64>) -> impl ExactSizeIterator<Item = (&K, u64)> {
    let mut rows: Vec<_> = table.iter().map(|(key, &count)| (key, count)).collect();
    rows.sort_by_key(|&(_, count)| Reverse(count));
    rows.into_iter()
}

/// `ratio` is that column's title. A share of samples is no ratio of executions.
fn overview(families: &[(&String, &FamilyStats)], ratio: &'static str, report: &mut Report) {
    let mut counters = Counter::ALL.to_vec();
    counters.retain(|&counter| families.iter().any(|(_, family)| family.counts[counter] > 0));
    let mut columns = vec![Left("family"), Right(ratio), Left(""), Right("lost")];
    columns
        .extend(counters.iter().map(|it| Right(it.name().trim_start_matches("specialization_"))));
    let rows = families.iter().map(|&(name, family)| {
        let ratio = family.hit_ratio();
        let mut row = vec![Cell::new(name), wording::percent(ratio), bar(ratio)];
        row.push(Cell::new(grouped(family.lost())));
        row.extend(counters.iter().map(|&counter| Cell::new(grouped(family.counts[counter]))));
        row
    });
    report.table(&columns, rows);
}

fn bar(ratio: Option<f64>) -> Cell {
    let Some(ratio) = ratio else { return Cell::new("") };
    let colour = match ratio {
        0.9.. => AnsiColor::Green,
        0.5.. => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    let filled = (ratio * BAR_WIDTH as f64).round() as usize;
    Cell::styled("█".repeat(filled) + &"░".repeat(BAR_WIDTH - filled), colour.on_default())
}
