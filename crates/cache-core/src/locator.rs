//! Finding a place for the cache, and telling one version of a source from another.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Error, Fingerprint};

/// Where a unit's source comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// A definition in a file.
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What the compiler read from it.
        content: Arc<[u8]>,
        /// The line where the definition starts.
        line: u32,
    },
    /// A definition in a frozen application, which carries its sources inside its executable.
    #[non_exhaustive]
    Frozen {
        /// The name that the file had when it was frozen.
        path: PathBuf,
        /// The line where the definition starts.
        line: u32,
    },
    /// A definition in text with no file, as from a prompt or a notebook cell.
    #[non_exhaustive]
    Text {
        /// The whole text.
        text: Arc<str>,
        /// The line where the definition starts.
        line: u32,
    },
    /// The compiler names no source, because it fingerprints the code itself.
    Unnamed,
}

impl Source {
    /// The definition that starts at `line` of the file at `path`.
    ///
    /// `content` is what the compiler parsed. If the cache read the file again, an edit in between
    /// would store the old code under the new text's key.
    pub fn file(path: impl Into<PathBuf>, content: impl Into<Arc<[u8]>>, line: u32) -> Self {
        Self::File { path: path.into(), content: content.into(), line }
    }

    /// The definition that starts at `line` of what was the file at `path`.
    pub fn frozen(path: impl Into<PathBuf>, line: u32) -> Self {
        Self::Frozen { path: path.into(), line }
    }

    /// The definition that starts at `line` of `text`.
    pub fn text(text: impl Into<Arc<str>>, line: u32) -> Self {
        Self::Text { text: text.into(), line }
    }
}

/// A folder in which the cache may make a subfolder of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Root {
    path: PathBuf,
    private: bool,
}

impl Root {
    /// A root whose entries other users may read.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), private: false }
    }

    /// A root whose entries only their owner may read.
    pub fn private(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), private: true }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether only their owner may read its entries.
    pub fn is_private(&self) -> bool {
        self.private
    }
}

/// Picks a root for a source, and identifies the source to compilers that have nothing finer.
pub trait Locator: fmt::Debug + Send + Sync {
    /// The root for `source`, or `None` if this locator does not apply to it.
    fn root(&self, source: &Source) -> Option<Root>;

    /// A value that changes whenever the content of the source does. An mtime alone is not one.
    fn stamp(&self, source: &Source) -> Result<Fingerprint, Error>;

    /// What tells this definition from others of the same name and stamp: by default its line, and
    /// for a text a hash of its first two lines. Definitions that share a line need another input.
    fn disambiguator(&self, source: &Source) -> String {
        match source {
            Source::File { line, .. } => line.to_string(),
            // One executable stands for many files.
            Source::Frozen { path, line } => format!("{}:{line}", path.display()),
            Source::Text { text, line } => {
                let head: Vec<&str> = text.lines().take(2).collect();
                format!("{:.16}:{line}", Fingerprint::of(head.join("\n")))
            }
            Source::Unnamed => String::new(),
        }
    }
}
