//! Choosing among entries, and among units by name.

use std::time::Duration;

use jitkit_cache::Unit;
use jitkit_cache::inspect::{Content, Description};
use jitkit_cache_fs::Listed;

/// Which entries to list or export. An entry must pass every condition that is set.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    unit: Option<String>,
    compiler: Option<String>,
    older_than: Option<Duration>,
    newer_than: Option<Duration>,
    larger_than: Option<u64>,
    smaller_than: Option<u64>,
}

impl Filter {
    /// Every entry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only units that have `text` in their name, in any case, or have it as their id.
    pub fn unit(self, text: impl Into<String>) -> Self {
        Self { unit: Some(text.into()), ..self }
    }

    /// Only this compiler's entries.
    pub fn compiler(self, name: impl Into<String>) -> Self {
        Self { compiler: Some(name.into()), ..self }
    }

    /// Only entries last used longer ago than `age`.
    pub fn older_than(self, age: Duration) -> Self {
        Self { older_than: Some(age), ..self }
    }

    /// Only entries used within `age`.
    pub fn newer_than(self, age: Duration) -> Self {
        Self { newer_than: Some(age), ..self }
    }

    /// Only entries of more than `bytes`.
    pub fn larger_than(self, bytes: u64) -> Self {
        Self { larger_than: Some(bytes), ..self }
    }

    /// Only entries of less than `bytes`.
    pub fn smaller_than(self, bytes: u64) -> Self {
        Self { smaller_than: Some(bytes), ..self }
    }

    /// Whether the record is an entry that passes. A manifest never does.
    pub(crate) fn admits(&self, description: &Description, listed: &Listed) -> bool {
        let unit = &description.unit;
        // A time in the future, from another machine's clock, counts as now.
        let age = || listed.used.elapsed().unwrap_or_default();
        matches!(description.content, Content::Entry { .. })
            && self.unit.as_ref().is_none_or(|text| is_part_of_name(text, unit))
            && self.compiler.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(unit.compiler()))
            && self.older_than.is_none_or(|bound| age() > bound)
            && self.newer_than.is_none_or(|bound| age() <= bound)
            && self.larger_than.is_none_or(|bound| listed.len > bound)
            && self.smaller_than.is_none_or(|bound| listed.len < bound)
    }
}

pub(crate) fn is_name(text: &str, unit: &Unit) -> bool {
    text == unit.id().as_str() || escaped(text) == escaped(&unit.to_string())
}

pub(crate) fn is_part_of_name(text: &str, unit: &Unit) -> bool {
    let (part, name) = (text.to_lowercase(), unit.to_string().to_lowercase());
    text == unit.id().as_str()
        || name.contains(&part)
        // Without the backslash, `u` would be found in the `\u{f6}` of every `ö`.
        || part.contains('\\') && escaped(&name).contains(&escaped(&part))
}

/// `text` in printable ASCII. A name that was printed with escapes, such as `\u{1b}`, has the same
/// form as the name itself, and so can be pasted back.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' '..='~' => escaped.push(character),
            _ => escaped.extend(character.escape_default()),
        }
    }
    escaped
}
