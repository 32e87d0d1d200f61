//! A profile as annotated source, in plain text.

use std::fmt::{self, Write};

use crate::{Counts, Profile, Table};

const TITLES: [&str; 6] = ["line", "hits", "allocated", "freed", "net", "peak"];
const BAR_WIDTH: usize = 10;
const MAX_PRECISION: usize = 12;

/// Annotated source, to be printed with `{}`. Each line has a bar for its peak.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Report<'a> {
    profile: &'a Profile,
    precision: usize,
    bar: char,
}

impl Profile {
    /// The profile as annotated source.
    pub fn report(&self) -> Report<'_> {
        Report { profile: self, precision: 1, bar: '█' }
    }
}

impl Report<'_> {
    /// The digits after the point in each size; 1 by default.
    pub fn precision(self, precision: usize) -> Self {
        Self { precision, ..self }
    }

    /// Draws the bars with `#`, for a stream that cannot carry all of Unicode.
    pub fn ascii(self) -> Self {
        Self { bar: '#', ..self }
    }

    fn cells(&self, line: u32, counts: Counts) -> [String; 6] {
        let size = |bytes: u64| format!("{:.*}", self.precision, Size(bytes.into()));
        let net = format!("{:+.*}", self.precision, Size(counts.net().into()));
        let Counts { hits, allocated, freed, peak } = counts;
        let mut cells =
            [line.to_string(), hits.to_string(), size(allocated), size(freed), net, size(peak)];
        if counts == Counts::default() {
            cells[1..].fill(String::new());
        }
        cells
    }

    fn table(&self, f: &mut fmt::Formatter<'_>, table: &Table) -> fmt::Result {
        let function = table.function();
        let (name, file) = (Text(function.name()), Text(function.file()));
        writeln!(f, "{name} ({file}:{})\n", function.first_line())?;

        let (mut widths, mut highest) = (TITLES.map(str::len), 0);
        for (line, counts, _) in table.listing() {
            let cells = self.cells(line, counts);
            widths.iter_mut().zip(cells).for_each(|(width, it)| *width = it.len().max(*width));
            highest = highest.max(counts.peak);
        }
        let mut row = |cells: [String; 6], bar: usize, text: &str| {
            let mut row = String::new();
            for (cell, width) in cells.iter().zip(widths) {
                write!(row, "{cell:>width$}  ")?;
            }
            write!(row, "{:BAR_WIDTH$}  {}", self.bar.to_string().repeat(bar), Text(text))?;
            writeln!(f, "{}", row.trim_end())
        };
        row(TITLES.map(String::from), 0, "")?;
        table.listing().try_for_each(|(line, counts, text)| {
            let share = counts.peak as f64 / highest.max(1) as f64;
            let bar = (share * BAR_WIDTH as f64).round() as usize;
            row(self.cells(line, counts), bar, text.unwrap_or_default())
        })
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, table) in self.profile.tables().iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            self.table(f, table)?;
        }
        Ok(())
    }
}

/// A number of bytes, printed as a [`Report`] prints it, for a host that lays out a report of its
/// own. It takes `{:+}`, and a precision of up to 12 digits, which is 1 by default.
///
/// ```
/// # use jitkit_memprof::Size;
/// assert_eq!(format!("{} {:+.2} {:+}", Size(1057), Size(64 << 20), Size(0)), "1.0 KiB +64.00 MiB 0");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub i128);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let Some(bits) = self.0.unsigned_abs().checked_ilog2() else { return f.write_str("0") };
        let power = (bits as usize / 10).min(UNITS.len() - 1);
        let digits = if power == 0 { 0 } else { f.precision().unwrap_or(1).min(MAX_PRECISION) };
        let sign = if f.sign_plus() && self.0 > 0 { "+" } else { "" };
        let amount = self.0 as f64 / (1u64 << (10 * power)) as f64;
        write!(f, "{sign}{amount:.digits$} {}", UNITS[power])
    }
}

/// Text from a profile, with whatever would steer a terminal spelled out.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '\t' => f.write_str("    "),
            _ if steers(c) => write!(f, "{}", c.escape_default()),
            _ => f.write_char(c),
        })
    }
}

/// Controls, line separators, and the marks that reorder text.
fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
