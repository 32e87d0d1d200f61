//! The inputs and dependencies on which entries disagree.

use std::collections::{BTreeMap, BTreeSet};

use jitkit_cache::inspect::{Content, Description};
use jitkit_cache::{Fingerprint, Key};
use jitkit_cache_fs::Listed;
use serde::Serialize;

use crate::serialize;

/// An input or a dependency that is not the same for all of a unit's entries.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Whether it is an input or a dependency.
    pub kind: DifferenceKind,
    /// The input's name, or what the dependency looked up.
    pub name: String,
    /// Each value that it has, in the order of their first entries.
    pub values: Vec<SharedValue>,
    /// The entries that have no such input, or made no such lookup.
    #[serde(serialize_with = "serialize::texts")]
    pub absent_from: Vec<Key>,
}

/// The two parts of an entry's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    /// Known before the compile.
    Input,
    /// Looked up during the compile.
    Dependency,
}

/// One value of an input or a dependency, and the entries that have it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SharedValue {
    /// `None` for a lookup that found nothing.
    #[serde(serialize_with = "serialize::optional_text")]
    pub fingerprint: Option<Fingerprint>,
    /// The start of the value, if the entry keeps its text.
    pub text: Option<String>,
    /// The entries that have this value.
    #[serde(serialize_with = "serialize::texts")]
    pub entries: Vec<Key>,
}

/// One entry's use of an input or a dependency.
struct Use<'a> {
    entry: Key,
    fingerprint: Option<Fingerprint>,
    text: Option<&'a str>,
}

pub(super) fn between(records: &[(Listed, Description)]) -> Vec<Difference> {
    use DifferenceKind::{Dependency, Input};

    let mut keys = Vec::new();
    // An input's name may be repeated, so each repetition is compared on its own.
    let mut uses = BTreeMap::<(DifferenceKind, &str, usize), Vec<Use<'_>>>::new();
    for (listed, description) in records {
        let Content::Entry { dependencies, .. } = &description.content else { continue };
        let inputs =
            description.inputs().map(|(name, value, text)| (Input, name, Some(value), text));
        let lookups = dependencies.iter().map(|(name, found)| (Dependency, name, found, None));
        let (entry, mut seen) = (listed.key, BTreeMap::new());
        for (kind, name, fingerprint, text) in inputs.chain(lookups) {
            let nth = *seen.entry((kind, name)).and_modify(|nth| *nth += 1).or_insert(0);
            uses.entry((kind, name, nth)).or_default().push(Use { entry, fingerprint, text });
        }
        keys.push(entry);
    }
    uses.into_iter()
        .map(|((kind, name, _), uses)| Difference::new(kind, name, &uses, &keys))
        .filter(|difference| difference.values.len() > 1 || !difference.absent_from.is_empty())
        .collect()
}

impl Difference {
    fn new(kind: DifferenceKind, name: &str, uses: &[Use<'_>], keys: &[Key]) -> Self {
        let (mut values, mut places) = (Vec::new(), BTreeMap::new());
        for &Use { entry, fingerprint, text } in uses {
            let place = *places.entry(fingerprint).or_insert_with(|| {
                values.push(SharedValue {
                    fingerprint,
                    text: text.map(String::from),
                    entries: vec![],
                });
                values.len() - 1
            });
            values[place].entries.push(entry);
        }
        let users: BTreeSet<_> = uses.iter().map(|used| used.entry).collect();
        let absent_from = keys.iter().copied().filter(|key| !users.contains(key)).collect();
        Self { kind, name: name.into(), values, absent_from }
    }
}
