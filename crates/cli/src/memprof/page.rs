//! A profile as one HTML page, with no script and nothing to fetch.
//!
//! Text from the profile goes through [`html`], and only ever into an element's content: ids and
//! styles are made of numbers.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use jitkit_memprof::{Alive, Counts, Origin, Profile, Size, Table};

use super::NOTHING_MEASURED;
use super::timeline::Timeline;
use crate::quantity::grouped;
use crate::report::escape::html;

const SUMMARY_ROWS: usize = 10;
const HEAD: &str = concat!(
    r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Memory by line</title>
<style>
"#,
    include_str!("page.css"),
    "</style>\n</head>\n<body>\n<h1>Memory by line</h1>"
);
const LEGEND: &str = "<b>Peak</b> is the highest rise above a line's start in one hit. <b>Net</b> is \
    what it allocated less what it freed, over all hits. Both include its callees. In each table, \
    a column's largest figure fills its bar.";
const OWNERS_LEGEND: &str = "<b>Retained</b> is what a line allocated that was still alive at the \
    end, and <b>at peak</b> what was alive when the process had most. Neither includes measured \
    callees.";

pub(super) struct Page<'a> {
    pub(super) profile: &'a Profile,
    pub(super) precision: usize,
}

/// The bytes that fill a bar.
#[derive(Clone, Copy, Default)]
struct Scale {
    peak: u64,
    net: u64,
}

impl Scale {
    fn of(lines: impl Iterator<Item = Counts>) -> Self {
        lines.fold(Self::default(), |most, counts| Self {
            peak: most.peak.max(counts.peak),
            net: most.net.max(counts.net().unsigned_abs()),
        })
    }
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEAD}")?;
        let tables = self.profile.tables();
        writeln!(f, "<p>{}</p>", if tables.is_empty() { NOTHING_MEASURED } else { LEGEND })?;
        if self.profile.has_owners() {
            writeln!(f, "<p>{OWNERS_LEGEND}</p>")?;
            self.top_lines(f, Alive::AtPeak)?;
            self.top_lines(f, Alive::Retained)?;
            write!(f, "{}", Timeline(self.profile.processes()))?;
            self.outside(f)?;
        }
        self.highest_peaks(f)?;
        tables.iter().enumerate().try_for_each(|(index, table)| self.listing(f, index, table))?;
        writeln!(f, "</body>\n</html>")
    }
}

impl Page<'_> {
    fn top_lines(&self, f: &mut Formatter<'_>, column: Alive) -> fmt::Result {
        let (top, total) = (self.profile.top(column, SUMMARY_ROWS), self.profile.total(column));
        let Some(&(most, _)) = top.first() else { return Ok(()) };
        let (heading, total) = (column.heading(), self.size(total));
        writeln!(f, r#"<section class="summary"><h2>{heading} <small>{total}</small></h2>"#)?;
        writeln!(f, "<div><table><tbody>")?;
        for (bytes, origin) in top {
            write!(f, r#"<tr><td>{}<td class="bar">"#, self.size(bytes))?;
            bar(f, if column == Alive::AtPeak { "peak" } else { "kept" }, bytes, most, 100.0)?;
            match origin {
                Origin::Line { table, line } => self.link(f, table, line)?,
                Origin::Outside(who) => writeln!(f, r#"<td class="text">{who}<td class="text">"#)?,
            }
        }
        writeln!(f, "</table></div></section>")
    }

    fn outside(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.profile.outside().next().is_none() {
            return Ok(());
        }
        writeln!(f, r#"<section class="summary"><h2>On no measured line</h2><div><table><thead>"#)?;
        writeln!(
            f,
            r#"<tr><th>allocated<th>freed<th>retained<th>at peak<td class="text"><tbody>"#
        )?;
        for (outside, counts) in self.profile.outside() {
            let sizes = [counts.allocated, counts.freed, counts.retained, counts.at_peak];
            let cells = sizes.map(|bytes| self.size(bytes)).join("<td>");
            writeln!(f, r#"<tr><td>{cells}<td class="text">{outside}"#)?;
        }
        writeln!(f, "</table></div></section>")
    }

    fn highest_peaks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut highest = Vec::new();
        for (index, table) in self.profile.tables().iter().enumerate() {
            let risen = table.lines().filter(|(_, counts)| counts.peak > 0);
            highest.extend(risen.map(|(line, counts)| (counts, index, line)));
        }
        if highest.is_empty() {
            return Ok(());
        }
        highest.sort_by_key(|(counts, ..)| Reverse(counts.peak));
        highest.truncate(SUMMARY_ROWS);
        let scale = Scale::of(highest.iter().map(|&(counts, ..)| counts));

        writeln!(f, r#"<section class="summary"><h2>Highest peaks</h2>"#)?;
        table_head(f, "", r#"<th class="text">line<th class="text">source"#)?;
        for (counts, index, line) in highest {
            write!(f, "<tr>")?;
            self.bars(f, counts, scale)?;
            self.link(f, index, line)?;
        }
        writeln!(f, "</table></div></section>")
    }

    /// Two cells: a link to a line in its listing, and the line's text.
    fn link(&self, f: &mut Formatter<'_>, table: usize, line: u32) -> fmt::Result {
        let function = self.profile.tables()[table].function();
        let (name, file) = (html(function.name()), html(function.file_name()));
        write!(f, r##"<td class="text"><a href="#f{table}-{line}"><bdi>{name}</bdi> "##)?;
        write!(f, "<small><bdi>{file}</bdi>:{line}</small></a>")?;
        let text = function.text_of(line).unwrap_or_default().trim_start();
        writeln!(f, r#"<td class="text">{}"#, html(text))
    }

    fn listing(&self, f: &mut Formatter<'_>, index: usize, table: &Table) -> fmt::Result {
        let function = table.function();
        let (name, file) = (html(function.name()), html(function.file()));
        write!(f, r#"<section class="listing"><h2><bdi>{name}</bdi> "#)?;
        writeln!(f, "<small><bdi>{file}</bdi>:{}</small></h2>", function.first_line())?;
        let source = if function.source().is_empty() { "source not found" } else { "source" };
        let has_uncounted = table.lines().any(|(_, counts)| counts.uncounted != 0);
        let further = 2 * usize::from(self.profile.has_owners()) + usize::from(has_uncounted);
        let titles = ["<th>retained", "<th>at peak", "<th>uncounted"][..further].concat();
        let last = format!(r#"{titles}<th class="line">line<th class="text">{source}"#);
        table_head(f, "<th>hits<th>allocated<th>freed", &last)?;

        let scale = Scale::of(table.lines().map(|(_, counts)| counts));
        for (line, counts, text) in table.listing() {
            if counts == Counts::default() {
                write!(f, r#"<tr class="idle"><td colspan="4"><td class="axis">"#)?;
                write!(f, r#"<td colspan="{}">"#, 2 + further)?;
            } else {
                let (allocated, freed) = (self.size(counts.allocated), self.size(counts.freed));
                let hits = grouped(counts.hits);
                write!(f, r#"<tr id="f{index}-{line}"><td>{hits}<td>{allocated}<td>{freed}"#)?;
                self.bars(f, counts, scale)?;
                for &bytes in &[counts.retained, counts.at_peak, counts.uncounted][..further] {
                    write!(f, "<td>{}", self.size(bytes))?;
                }
            }
            let text = html(text.unwrap_or_default());
            writeln!(f, r#"<td class="line">{line}<td class="text">{text}"#)?;
        }
        writeln!(f, "</table></div></section>")
    }

    /// Net and peak, each as a figure and a bar.
    fn bars(&self, f: &mut Formatter<'_>, counts: Counts, scale: Scale) -> fmt::Result {
        let net = counts.net();
        write!(f, r#"<td>{:+.*}<td class="bar axis">"#, self.precision, Size(net.into()))?;
        // Half the cell lies on each side of zero.
        bar(f, if net < 0 { "fall" } else { "rise" }, net.unsigned_abs(), scale.net, 50.0)?;
        write!(f, r#"<td>{}<td class="bar">"#, self.size(counts.peak))?;
        bar(f, "peak", counts.peak, scale.peak, 100.0)
    }

    fn size(&self, bytes: u64) -> String {
        format!("{:.*}", self.precision, Size(bytes.into()))
    }
}

/// Opens a table, with the titles that stand before and after those of net and peak.
fn table_head(f: &mut Formatter<'_>, before: &str, after: &str) -> fmt::Result {
    let bars = r#"<th>net<td class="bar"><th>peak<td class="bar">"#;
    writeln!(f, "<div><table><thead><tr>{before}{bars}{after}<tbody>")
}

fn bar(f: &mut Formatter<'_>, class: &str, bytes: u64, most: u64, full: f64) -> fmt::Result {
    if bytes == 0 {
        return Ok(());
    }
    write!(f, r#"<i class="{class}" style="width:{:.1}%"></i>"#, full * bytes as f64 / most as f64)
}
