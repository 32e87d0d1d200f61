//! What a table is about.

/// A function that is measured: where it stands, and what is known of its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) file: String,
    pub(crate) first_line: u32,
    pub(crate) last_line: Option<u32>,
    pub(crate) source: Vec<String>,
}

impl Function {
    /// The most lines that a stated range holds.
    pub(crate) const MAX_LINES: u32 = 1_000_000;

    /// A function whose table has only the lines that were measured.
    pub fn new(name: impl Into<String>, file: impl Into<String>, first_line: u32) -> Self {
        Self { name: name.into(), file: file.into(), first_line, last_line: None, source: vec![] }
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

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it was compiled from, which need not be on this machine.
    pub fn file(&self) -> &str {
        &self.file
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
        if self.source.is_empty() {
            self.source = other.source;
        }
    }
}
