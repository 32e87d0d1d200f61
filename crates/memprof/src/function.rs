//! What a table is about.

use std::sync::Arc;

/// A function that is measured: where it stands, and what is known of its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) file: String,
    pub(crate) first_line: u32,
    pub(crate) last_line: Option<u32>,
    /// Shared, so that a copy of the counts is quick to take.
    pub(crate) source: Arc<[String]>,
    pub(crate) is_abridged: bool,
}

impl Function {
    /// The most lines that a stated range holds.
    pub(crate) const MAX_LINES: u32 = 1_000_000;

    /// A function whose table has only the lines that were measured.
    pub fn new(name: impl Into<String>, file: impl Into<String>, first_line: u32) -> Self {
        let (name, file) = (name.into(), file.into());
        Self { name, file, first_line, last_line: None, source: [].into(), is_abridged: false }
    }

    /// States the function's range, so that the table has its unvisited lines too. A range is cut
    /// at a million lines. A line that is measured outside it is kept all the same.
    #[must_use]
    pub fn through(self, last_line: u32) -> Self {
        let limit = self.first_line.saturating_add(Self::MAX_LINES - 1);
        Self { last_line: Some(last_line.clamp(self.first_line, limit)), ..self }
    }

    /// Gives the text of each line from the first on. It travels with the profile.
    #[must_use]
    pub fn with_source(self, lines: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let source = lines.into_iter().map(|line| line.as_ref().trim_end().to_owned()).collect();
        Self { source, ..self }
    }

    /// Lets a report show only the lines that matter. That suits code that the user did not ask for
    /// by name, of which there may be a great deal.
    #[must_use]
    pub fn abridged(self, is_abridged: bool) -> Self {
        Self { is_abridged, ..self }
    }

    /// Whether it is [abridged](Self::abridged).
    pub fn is_abridged(&self) -> bool {
        self.is_abridged
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it was compiled from, which need not be on this machine.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The last part of [`file`](Self::file).
    pub fn file_name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// Where it starts.
    pub fn first_line(&self) -> u32 {
        self.first_line
    }

    /// Where it ends, if that was stated.
    pub fn last_line(&self) -> Option<u32> {
        self.last_line
    }

    /// The text of each line from the first on; empty if it is not known.
    pub fn source(&self) -> &[String] {
        &self.source
    }

    /// The text of one line, if it is known.
    pub fn text_of(&self, line: u32) -> Option<&str> {
        self.source.get(line.checked_sub(self.first_line)? as usize).map(String::as_str)
    }

    /// Orders a profile's tables.
    pub(crate) fn place(&self) -> (&str, u32, &str) {
        (&self.file, self.first_line, &self.name)
    }

    /// Whether two functions in one [place](Self::place) are the same. If the file was edited
    /// between two runs, their line numbers mean different things.
    pub(crate) fn has_the_text_of(&self, other: &Self) -> bool {
        self.source == other.source || self.source.is_empty() || other.source.is_empty()
    }

    /// Takes what `other` knows and this does not.
    pub(crate) fn learn_from(&mut self, other: Self) {
        self.last_line = self.last_line.max(other.last_line);
        self.is_abridged &= other.is_abridged;
        if self.source.is_empty() {
            self.source = other.source;
        }
    }
}
