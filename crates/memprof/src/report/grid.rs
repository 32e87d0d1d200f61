//! A titled table whose rows are figures, a bar and a line of text; for a terminal, or as HTML.

use std::fmt::{self, Formatter, Write};

const BAR_WIDTH: usize = 10;

pub(super) struct Row {
    pub(super) cells: Vec<String>,
    /// How much of the bar is filled, from 0 to 1.
    pub(super) share: f64,
    pub(super) text: String,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Text { bar: char },
    Html,
}

impl Form {
    /// `rows` may be called twice, so that millions need not be kept.
    pub(super) fn write<Rows: Iterator<Item = Row>>(
        self,
        f: &mut Formatter<'_>,
        title: &str,
        head: &[&str],
        rows: impl Fn() -> Rows,
    ) -> fmt::Result {
        let with_head = || {
            let cells: Vec<_> = head.iter().map(|title| title.to_string()).collect();
            let head = Row { cells, share: 0.0, text: String::new() };
            Some(head).filter(|head| !head.cells.is_empty()).into_iter().chain(rows())
        };
        match self {
            Self::Text { bar } => text(f, title, bar, with_head),
            Self::Html => html(f, title, head, rows()),
        }
    }
}

fn text<Rows: Iterator<Item = Row>>(
    f: &mut Formatter<'_>,
    title: &str,
    bar: char,
    rows: impl Fn() -> Rows,
) -> fmt::Result {
    writeln!(f, "{}\n", Text(title))?;
    let mut widths = Vec::new();
    for Row { cells, .. } in rows() {
        widths.resize(cells.len(), 0);
        widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.len().max(*width));
    }
    rows().try_for_each(|Row { cells, share, text }| {
        let mut line = String::new();
        for (cell, width) in cells.iter().zip(&widths) {
            write!(line, "{cell:>width$}  ")?;
        }
        let bar = bar.to_string().repeat((share * BAR_WIDTH as f64).round() as usize);
        write!(line, "{bar:BAR_WIDTH$}  {}", Text(&text))?;
        writeln!(f, "{}", line.trim_end())
    })
}

/// Styles are inline, since a notebook may drop a style sheet.
fn html(
    f: &mut Formatter<'_>,
    title: &str,
    head: &[&str],
    rows: impl Iterator<Item = Row>,
) -> fmt::Result {
    let escaped = |text: &str| Text(text).to_string().replace('&', "&amp;").replace('<', "&lt;");
    write!(f, r#"<p><b>{}</b></p><table style="white-space:nowrap"><tr>"#, escaped(title))?;
    head.iter().try_for_each(|title| write!(f, "<th>{title}</th>"))?;
    writeln!(f, "</tr>")?;
    for Row { cells, share, text } in rows {
        write!(f, "<tr>")?;
        cells.iter().try_for_each(|cell| write!(f, "<td>{cell}</td>"))?;
        write!(f, r#"<td><div style="width:{:.1}em;height:1em;background:#3b7dd8">"#, 5.0 * share)?;
        write!(f, r#"</div></td><td style="text-align:left"><pre style="margin:0">"#)?;
        writeln!(f, "{}</pre></td></tr>", escaped(&text))?;
    }
    writeln!(f, "</table>")
}

/// Text from a profile, with whatever would steer a terminal spelled out.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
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
