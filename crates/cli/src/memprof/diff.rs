//! `jitkit memprof diff`: which lines moved between two runs, and whether memory grew too much.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::slice;

use clap::ValueEnum;
use jitkit_memprof::{Alive, Counts, Profile, Size};
use serde::Serialize;

use super::input;
use crate::outcome::{Outcome, Status};
use crate::quantity::parse_size;
use crate::report::Column::{Left, Right};
use crate::report::{Cell, Format, Report};

#[derive(clap::Args)]
pub(crate) struct Diff {
    /// A profile, or a folder of them to merge
    before: PathBuf,
    /// The same, for the run to judge
    after: PathBuf,
    #[command(flatten)]
    format: Format,
    /// Exit 1 if the peak or what is retained grew by more than this, such as 10% or 5MiB. If it is
    /// given twice, the growth must pass both
    #[arg(long, value_name = "GROWTH", value_parser = Threshold::parse)]
    threshold: Vec<Threshold>,
    /// Apply the threshold to this figure alone
    #[arg(long, value_name = "FIGURE", requires = "threshold")]
    only: Option<Figure>,
    /// List this many lines
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    top: usize,
}

#[derive(Clone, Copy)]
enum Threshold {
    Percent(f64),
    Bytes(u64),
}

impl Threshold {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let threshold = match text.trim().strip_suffix('%') {
            Some(number) => number.trim().parse().ok().filter(|it| *it >= 0.0).map(Self::Percent),
            None => parse_size(text).ok().map(Self::Bytes),
        };
        threshold.ok_or("expected a percentage such as 10%, or a size such as 5MiB")
    }

    fn is_passed(self, Pair { before, after }: Pair) -> bool {
        let growth = after.saturating_sub(before);
        match self {
            Self::Percent(percent) => growth as f64 * 100.0 > before as f64 * percent,
            Self::Bytes(bytes) => growth > bytes,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
enum Figure {
    /// The most that one process had alive
    Peak,
    /// What was still alive at the end
    Retained,
}

impl Figure {
    fn name(self) -> &'static str {
        match self {
            Self::Peak => "the peak",
            Self::Retained => "retained memory",
        }
    }

    /// `None` if the profile did not follow live blocks.
    fn of(self, profile: &Profile) -> Option<u64> {
        let column = if self == Self::Peak { Alive::AtPeak } else { Alive::Retained };
        profile.has_owners().then(|| profile.total(column))
    }
}

#[derive(Clone, Copy, Serialize)]
struct Pair {
    before: u64,
    after: u64,
}

impl Pair {
    fn change(self) -> i128 {
        i128::from(self.after) - i128::from(self.before)
    }

    fn cell(self) -> Cell {
        Cell::new(if self.change() == 0 {
            String::new()
        } else {
            format!("{:+}", Size(self.change()))
        })
    }
}

#[derive(Serialize)]
struct Comparison<'a> {
    totals: Vec<Total>,
    lines: Vec<Moved<'a>>,
}

#[derive(Serialize)]
struct Total {
    figure: Figure,
    #[serde(flatten)]
    bytes: Pair,
    past_threshold: bool,
}

#[derive(Serialize)]
struct Moved<'a> {
    /// A file's name, or who allocated on no line.
    place: String,
    line: Option<u32>,
    source: &'a str,
    retained: Pair,
    at_peak: Pair,
    peak: Pair,
    allocated: Pair,
}

impl Moved<'_> {
    fn pairs(&self) -> [Pair; 4] {
        [self.retained, self.at_peak, self.peak, self.allocated]
    }
}

impl Diff {
    pub(super) fn run(&self) -> Outcome {
        let read = |path| input::read(slice::from_ref(path)).map(|(profile, _)| profile);
        let (before, after) = match read(&self.before).and_then(|it| Ok((it, read(&self.after)?))) {
            Ok(profiles) => profiles,
            Err(error) => return Outcome::error(error.status(), error),
        };
        let totals = self.totals(&before, &after);
        // A gate with nothing to compare would pass for ever.
        if totals.is_empty() && !self.threshold.is_empty() {
            let path = if before.has_owners() { &self.after } else { &self.before };
            let advice = "make it again with this version of jitkit, and the default backend";
            let message =
                format!("{} has no peak and no retained memory: {advice}", path.display());
            return Outcome::error(Status::Problem, message);
        }
        let lines = moved_lines(&before, &after, !totals.is_empty());
        let comparison = Comparison { totals, lines };
        let text = self.format.render(&comparison, |report| self.describe(&comparison, report));
        let too_much = comparison.totals.iter().filter(|total| total.past_threshold);
        too_much.fold(Outcome::fine(text), |outcome, total| {
            let (name, growth) = (total.figure.name(), Size(total.bytes.change()));
            outcome
                .with_error(Status::Problem, format!("{name} grew by {growth}, past --threshold"))
        })
    }

    fn totals(&self, before: &Profile, after: &Profile) -> Vec<Total> {
        let total = |figure: Figure| {
            let bytes = Pair { before: figure.of(before)?, after: figure.of(after)? };
            let is_gated =
                !self.threshold.is_empty() && self.only.is_none_or(|only| only == figure);
            let past_threshold =
                is_gated && self.threshold.iter().all(|limit| limit.is_passed(bytes));
            Some(Total { figure, bytes, past_threshold })
        };
        [Figure::Peak, Figure::Retained].into_iter().filter_map(total).collect()
    }

    fn describe(&self, Comparison { totals, lines }: &Comparison<'_>, report: &mut Report) {
        let size = |bytes: u64| Cell::new(Size(bytes.into()).to_string());
        let total = |Total { figure, bytes, .. }: &Total| {
            vec![Cell::new(figure.name()), size(bytes.before), size(bytes.after), bytes.cell()]
        };
        let columns = [Left(""), Right("before"), Right("after"), Right("change")];
        report.table(&columns, totals.iter().map(total));
        let line = |moved: &Moved<'_>| {
            let number = moved.line.map(|line| format!(":{line}")).unwrap_or_default();
            let mut cells = Vec::from(moved.pairs().map(Pair::cell));
            cells.extend([Cell::new(format!("{}{number}", moved.place)), Cell::new(moved.source)]);
            cells
        };
        let figures = ["retained", "at peak", "peak", "allocated"].map(Right);
        let columns = [&figures[..], &[Left("line"), Left("source")]].concat();
        report.table(&columns, lines.iter().take(self.top).map(line));
        match lines.len().saturating_sub(self.top) {
            _ if lines.is_empty() => report.note("No line moved."),
            0 => {}
            more => report.note(&format!("{more} more; raise `--top` to list them.")),
        }
    }
}

/// The largest move first. What is alive counts for more than what was only allocated.
fn moved_lines<'a>(before: &'a Profile, after: &'a Profile, have_owners: bool) -> Vec<Moved<'a>> {
    let moved = |place, line, source, before: Counts, after: Counts| {
        let pair = |of: fn(Counts) -> u64| Pair { before: of(before), after: of(after) };
        let alive = |of| if have_owners { pair(of) } else { Pair { before: 0, after: 0 } };
        let (retained, at_peak) = (alive(|counts| counts.retained), alive(|counts| counts.at_peak));
        let (peak, allocated) = (pair(|counts| counts.peak), pair(|counts| counts.allocated));
        Moved { place, line, source, retained, at_peak, peak, allocated }
    };
    let compared = before.compare(after).into_iter();
    let mut lines: Vec<_> = compared
        .map(|line| moved(line.file.into(), Some(line.line), line.text, line.before, line.after))
        .collect();
    let outside: BTreeSet<_> = before
        .outside()
        .chain(after.outside())
        .map(|(who, _)| who)
        .filter(|_| have_owners)
        .collect();
    for who in outside {
        let of = |profile: &Profile| {
            profile.outside().find(|it| it.0 == who).unwrap_or((who, Counts::default())).1
        };
        lines.push(moved(who.to_string(), None, "", of(before), of(after)));
    }
    lines.retain(|line| line.pairs().iter().any(|pair| pair.change() != 0));
    lines.sort_by_key(|line| {
        let [retained, at_peak, peak, allocated] = line.pairs().map(|pair| pair.change().abs());
        Reverse((retained.max(at_peak).max(peak), retained, allocated))
    });
    lines
}
