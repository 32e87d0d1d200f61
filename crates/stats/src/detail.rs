//! The rows of a family's `detailed` table.

use std::sync::Arc;

/// The longest type, name or file that is kept, in characters.
const MAX_TEXT_CHARS: usize = 200;

/// What could not be specialized: a type, the name that was asked of it, and perhaps where.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Detail {
    /// The type of the operand.
    pub type_name: Arc<str>,
    /// The attribute, global or operator.
    pub name: Arc<str>,
    /// The place in the guest program.
    pub site: Option<Site>,
}

/// A place in the guest program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Site {
    /// Its file.
    pub file: Arc<str>,
    /// Its line.
    pub line: u32,
}

impl Detail {
    /// A detail with no site. Texts are cut off after 200 characters.
    pub fn new(type_name: &str, name: &str) -> Self {
        Self { type_name: shorten(type_name).into(), name: shorten(name).into(), site: None }
    }

    /// Adds the site, which is kept under [`Details::Sites`].
    #[must_use]
    pub fn at(self, file: &str, line: u32) -> Self {
        Self { site: Some(Site { file: shorten(file).into(), line }), ..self }
    }
}

pub(crate) fn shorten(text: &str) -> &str {
    text.char_indices().nth(MAX_TEXT_CHARS).map_or(text, |(end, _)| &text[..end])
}

/// How much detail is kept. `JITKIT_STATS_DETAILS` sets it to `off`, `on` or `sites`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Details {
    /// None, and no [`Detail`] is built.
    Off,
    /// Type, name and reason.
    #[default]
    On,
    /// Those, for each site.
    Sites,
}
