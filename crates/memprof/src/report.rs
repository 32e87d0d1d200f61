//! A profile as its top lines, and then annotated source.

mod grid;

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use self::grid::{Form, Row};
use crate::{Alive, Counts, Origin, Profile, Size, Table};

const TOP_LINES: usize = 5;
/// An abridged listing has the lines with at least this part of the highest figure in a column.
const LEAST_SHARE: u64 = 200;

/// The top lines and annotated source, to be printed with `{}`. Each line has a bar for its peak.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Report<'a> {
    profile: &'a Profile,
    precision: usize,
    form: Form,
}

impl Profile {
    /// The profile in plain text.
    pub fn report(&self) -> Report<'_> {
        Report { profile: self, precision: 1, form: Form::Text { bar: '█' } }
    }
}

impl Report<'_> {
    /// The digits after the point in each size; 1 by default.
    pub fn precision(self, precision: usize) -> Self {
        Self { precision, ..self }
    }

    /// Draws the bars with `#`, for a stream that cannot carry all of Unicode.
    pub fn ascii(self) -> Self {
        Self { form: Form::Text { bar: '#' }, ..self }
    }

    /// Gives HTML tables, for a notebook to embed.
    pub fn html(self) -> Self {
        Self { form: Form::Html, ..self }
    }

    fn size(&self, bytes: u64) -> String {
        format!("{:.*}", self.precision, Size(bytes.into()))
    }

    fn top(&self, f: &mut Formatter<'_>, column: Alive, top: &[(u64, Origin)]) -> fmt::Result {
        let total = self.profile.total(column);
        let row = |&(bytes, origin): &(u64, Origin)| {
            let text = match origin {
                Origin::Line { table, line } => {
                    let function = self.profile.tables()[table].function();
                    let source = function.text_of(line).unwrap_or_default().trim_start();
                    format!("{}:{line}  {source}", function.file_name())
                }
                Origin::Outside(outside) => format!("({outside})"),
            };
            Row {
                cells: vec![self.size(bytes)],
                share: bytes as f64 / total.max(bytes) as f64,
                text,
            }
        };
        let is_one_of_many = column == Alive::AtPeak && self.profile.processes().len() > 1;
        let whose = if is_one_of_many { " in the process that had most" } else { "" };
        let title = format!("{}: {}{whose}", column.heading(), self.size(total));
        self.form.write(f, &title, &[], || top.iter().map(row))
    }

    fn outside(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let row = |(outside, counts): (crate::Outside, Counts)| {
            let cells = [counts.allocated, counts.freed, counts.retained, counts.at_peak]
                .map(|bytes| self.size(bytes));
            Row { cells: cells.into(), share: 0.0, text: outside.to_string() }
        };
        let head = ["allocated", "freed", "retained", "at peak"];
        self.form.write(f, "On no measured line", &head, || self.profile.outside().map(row))
    }

    fn listing(&self, f: &mut Formatter<'_>, table: &Table, shown: &Shown) -> fmt::Result {
        let mut head = vec!["line", "hits", "allocated", "freed", "net", "peak"];
        if self.profile.has_owners() {
            head.extend(["retained", "at peak"]);
        }
        if table.measured.values().any(|counts| counts.uncounted != 0) {
            head.push("uncounted");
        }
        let highest = table.measured.values().map(|counts| counts.peak).max().unwrap_or(0).max(1);
        let row = |(line, counts, text): (u32, Counts, Option<&str>)| {
            let mut cells = vec![line.to_string()];
            if counts != Counts::default() {
                cells.extend([
                    counts.hits.to_string(),
                    self.size(counts.allocated),
                    self.size(counts.freed),
                ]);
                cells.push(format!("{:+.*}", self.precision, Size(counts.net().into())));
                let sizes = [counts.peak, counts.retained, counts.at_peak, counts.uncounted];
                cells.extend(sizes.map(|bytes| self.size(bytes)));
            }
            cells.resize(head.len(), String::new());
            let text = text.unwrap_or_default().into();
            Row { cells, share: counts.peak as f64 / highest as f64, text }
        };
        let is_shown =
            |(line, ..): &(u32, _, _)| shown.as_ref().is_none_or(|lines| lines.contains(line));
        let function = table.function();
        let title = format!("{} ({}:{})", function.name(), function.file(), function.first_line());
        self.form.write(f, &title, &head, || table.listing().filter(is_shown).map(row))
    }

    /// What is shown of each table.
    fn shown(&self) -> impl Iterator<Item = (&Table, Shown)> {
        let weights = |counts: &Counts| {
            [counts.allocated, counts.peak, counts.retained, counts.at_peak, counts.uncounted]
        };
        let all = self.profile.tables().iter().flat_map(|table| table.measured.values());
        let highest = all.fold([1; 5], |highest, counts| {
            std::array::from_fn(|column| weights(counts)[column].max(highest[column]))
        });
        let matters = move |counts: &Counts| {
            weights(counts)
                .iter()
                .zip(highest)
                .any(|(bytes, most)| *bytes >= most.div_ceil(LEAST_SHARE))
        };
        self.profile.tables().iter().map(move |table| {
            let lines =
                table.measured.iter().filter(|(_, counts)| matters(counts)).map(|(&line, _)| line);
            (table, table.function().is_abridged().then(|| lines.collect()))
        })
    }
}

/// The lines of an abridged listing.
type Shown = Option<BTreeSet<u32>>;

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut gaps = [""].into_iter().chain(std::iter::repeat("\n"));
        let mut gap = |f: &mut Formatter<'_>| f.write_str(gaps.next().unwrap_or_default());
        for column in [Alive::AtPeak, Alive::Retained] {
            let top = self.profile.top(column, TOP_LINES);
            if !top.is_empty() {
                gap(f).and_then(|()| self.top(f, column, &top))?;
            }
        }
        if self.profile.outside().next().is_some() {
            gap(f).and_then(|()| self.outside(f))?;
        }
        for (table, shown) in self.shown() {
            if shown.as_ref().is_none_or(|lines| !lines.is_empty()) {
                gap(f).and_then(|()| self.listing(f, table, &shown))?;
            }
        }
        Ok(())
    }
}
