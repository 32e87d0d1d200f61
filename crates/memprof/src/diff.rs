//! Two profiles side by side, although files have moved and lines have been edited.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Counts, Profile};

/// A line of either profile, or of both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compared<'a> {
    /// The shortest end of its file's path that tells it from the other files.
    pub file: &'a str,
    /// Its number: in the later profile, if it is there.
    pub line: u32,
    /// Its source without the indentation; empty if that is not known.
    pub text: &'a str,
    /// Zeros if it did not run.
    pub before: Counts,
    /// Zeros if it did not run.
    pub after: Counts,
}

/// What makes a line of one profile the same as a line of the other.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    file: &'a str,
    function: &'a str,
    text: &'a str,
    /// How many lines of the function before it have that text; or its number, if it has none.
    place: u32,
}

impl Profile {
    /// Each line that ran in this profile or in `after`.
    ///
    /// Lines are paired by their file's name, their function and their text, so an edit elsewhere or
    /// a checkout in another folder makes no difference.
    pub fn compare<'a>(&'a self, after: &'a Self) -> Vec<Compared<'a>> {
        let files = [self, after].map(|profile| {
            profile.tables().iter().map(|table| table.function().file()).collect::<BTreeSet<_>>()
        });
        let mut lines = BTreeMap::new();
        for (profile, is_later) in [(self, false), (after, true)] {
            for table in profile.tables() {
                let (function, mut seen) = (table.function(), BTreeMap::new());
                let file = distinctive_end(function.file(), &files);
                for (line, counts, text) in table.listing() {
                    let text = text.unwrap_or_default().trim_start();
                    let repeats = *seen.entry(text).and_modify(|it| *it += 1).or_insert(0);
                    if counts == Counts::default() {
                        continue;
                    }
                    let place = if text.is_empty() { line } else { repeats };
                    let (before, after) = Default::default();
                    let pair = lines
                        .entry(Identity { file, function: function.name(), text, place })
                        .or_insert(Compared { file, line, text, before, after });
                    pair.line = line;
                    if is_later { &mut pair.after } else { &mut pair.before }.merge(counts);
                }
            }
        }
        lines.into_values().collect()
    }
}

/// The shortest end of `path` that at most one file of each profile has.
fn distinctive_end<'a>(path: &'a str, files: &[BTreeSet<&str>; 2]) -> &'a str {
    let mut ends = path.rmatch_indices(['/', '\\']).map(|(separator, _)| &path[separator..]);
    let is_distinctive = |end: &&str| {
        files.iter().all(|files| files.iter().filter(|it| it.ends_with(end)).nth(1).is_none())
    };
    ends.find(is_distinctive).map_or(path, |end| &end[1..])
}
