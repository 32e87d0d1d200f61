//! Headings and tables, laid out for a terminal or as Markdown; and the choice of those or JSON.

pub(crate) mod escape;

use anstyle::Style;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub(crate) use escape::printable;

/// A wider cell pushes its own row out, rather than padding all the others.
const MAX_PADDED_WIDTH: usize = 60;
const BOLD: Style = Style::new().bold();

/// The options of every subcommand that prints data.
#[derive(clap::Args)]
#[group(multiple = false)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
}

impl Format {
    /// `data` as JSON, or else whatever `describe` reports.
    pub(crate) fn render(&self, data: &impl Serialize, describe: impl Fn(&mut Report)) -> String {
        if self.json {
            let json = serde_json::to_string_pretty(data).expect("every key is a string");
            return escape::json(&json) + "\n";
        }
        let mut report = Report { markdown: self.markdown, text: String::new() };
        describe(&mut report);
        report.text
    }
}

/// A column, with its title.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Any text: the report escapes it.
pub(crate) struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self::styled(text, Style::new())
    }

    pub(crate) fn styled(text: impl Into<String>, style: Style) -> Self {
        Self { text: text.into(), style }
    }
}

/// Blocks of text, with a blank line between them.
pub(crate) struct Report {
    markdown: bool,
    text: String,
}

impl Report {
    pub(crate) fn heading(&mut self, text: &str) {
        self.block(&match self.markdown {
            true => format!("### {}\n", escape::markdown(text)),
            false => format!("{BOLD}{}{BOLD:#}\n", printable(text)),
        });
    }

    /// A sentence of our own, which is not escaped.
    pub(crate) fn note(&mut self, text: &str) {
        self.block(&format!("{text}\n"));
    }

    /// Leaves out the columns in which every cell is empty, and so a table with no rows.
    pub(crate) fn table(&mut self, columns: &[Column], rows: impl IntoIterator<Item = Vec<Cell>>) {
        let rows: Vec<_> = rows.into_iter().collect();
        let mut lines = vec![String::new(); rows.len() + 1 + usize::from(self.markdown)];
        for (index, &column) in columns.iter().enumerate() {
            let cells = rows.iter().map(|row| &row[index]);
            if cells.clone().all(|cell| cell.text.is_empty()) {
                continue;
            }
            let pieces = match self.markdown {
                true => markdown_column(column, cells),
                false => terminal_column(column, cells),
            };
            lines.iter_mut().zip(pieces).for_each(|(line, piece)| *line += &piece);
        }
        if !rows.is_empty() {
            let end = if self.markdown { " |\n" } else { "\n" };
            self.block(&lines.iter().flat_map(|line| [line.trim_end(), end]).collect::<String>());
        }
    }

    fn block(&mut self, block: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text += block;
    }
}

fn markdown_column<'a>(column: Column, cells: impl Iterator<Item = &'a Cell>) -> Vec<String> {
    let head = match column {
        Column::Left(title) => [title, ":--"],
        Column::Right(title) => [title, "--:"],
    };
    let texts = head.map(String::from).into_iter().chain(cells.map(|c| escape::markdown(&c.text)));
    texts.map(|text| format!("| {text} ")).collect()
}

fn terminal_column<'a>(column: Column, cells: impl Iterator<Item = &'a Cell>) -> Vec<String> {
    let (Column::Left(title) | Column::Right(title)) = column;
    let mut texts = vec![(title.to_owned(), Style::new().dimmed())];
    texts.extend(cells.map(|cell| (printable(&cell.text), cell.style)));
    let widths = texts.iter().map(|(text, _)| text.width());
    let width = widths.filter(|&width| width <= MAX_PADDED_WIDTH).max().unwrap_or(0);
    let pad = |(text, style): (String, Style)| {
        let padding = " ".repeat(width.saturating_sub(text.width()));
        // Escape codes around nothing would keep a line's end from being trimmed.
        let style = if text.is_empty() { Style::new() } else { style };
        match column {
            Column::Left(_) => format!("{style}{text}{style:#}{padding}  "),
            Column::Right(_) => format!("{padding}{style}{text}{style:#}  "),
        }
    };
    texts.into_iter().map(pad).collect()
}
