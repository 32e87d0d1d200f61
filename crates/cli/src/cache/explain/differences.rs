//! The inputs and dependencies on which entries disagree.

use std::collections::{BTreeMap, BTreeSet};

use jitkit_cache::Fingerprint;
use jitkit_cache::inspect::{Content, Description};
use jitkit_cache_fs::Listed;
use serde::Serialize;

use crate::cache::entry::short;
use crate::report::Column::Left;
use crate::report::{Cell, Report};

#[derive(Serialize)]
pub(super) struct Difference {
    kind: Kind,
    name: String,
    /// In the order of their first entries.
    values: Vec<Value>,
    /// The entries that have no such input, or made no such lookup.
    absent_from: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Input,
    Dependency,
}

#[derive(Serialize)]
struct Value {
    /// `None` for a lookup that found nothing.
    fingerprint: Option<String>,
    text: Option<String>,
    entries: Vec<String>,
}

/// One entry's use of an input or a dependency.
struct Use<'a> {
    entry: usize,
    fingerprint: Option<Fingerprint>,
    text: Option<&'a str>,
}

pub(super) fn between(records: &[(Listed, Description)]) -> Vec<Difference> {
    let mut keys = Vec::new();
    // An input's name may be repeated, so each repetition is compared on its own.
    let mut uses = BTreeMap::<(Kind, &str, usize), Vec<Use<'_>>>::new();
    for (listed, description) in records {
        let Content::Entry { dependencies, .. } = &description.content else { continue };
        let inputs =
            description.inputs().map(|(name, it, text)| (Kind::Input, name, Some(it), text));
        let lookups =
            dependencies.iter().map(|(name, found)| (Kind::Dependency, name, found, None));
        let (entry, mut seen) = (keys.len(), BTreeMap::new());
        for (kind, name, fingerprint, text) in inputs.chain(lookups) {
            let nth = *seen.entry((kind, name)).and_modify(|nth| *nth += 1).or_insert(0);
            uses.entry((kind, name, nth)).or_default().push(Use { entry, fingerprint, text });
        }
        keys.push(listed.key.to_string());
    }
    uses.into_iter()
        .map(|((kind, name, _), uses)| Difference::new(kind, name, &uses, &keys))
        .filter(|it| it.values.len() > 1 || !it.absent_from.is_empty())
        .collect()
}

impl Difference {
    fn new(kind: Kind, name: &str, uses: &[Use<'_>], keys: &[String]) -> Self {
        let (mut values, mut places) = (Vec::new(), BTreeMap::new());
        for &Use { entry, fingerprint, text } in uses {
            let place = *places.entry(fingerprint).or_insert_with(|| {
                let fingerprint = fingerprint.map(|it| it.to_string());
                values.push(Value { fingerprint, text: text.map(String::from), entries: vec![] });
                values.len() - 1
            });
            values[place].entries.push(keys[entry].clone());
        }
        let users: BTreeSet<_> = uses.iter().map(|it| it.entry).collect();
        let others = (0..keys.len()).filter(|entry| !users.contains(entry));
        let absent_from = others.map(|entry| keys[entry].clone()).collect();
        Self { kind, name: name.into(), values, absent_from }
    }

    fn rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        let values = self.values.iter().map(|value| (value.shown(), &value.entries));
        let absent = Some(("not used".into(), &self.absent_from)).filter(|(_, it)| !it.is_empty());
        let kind = match self.kind {
            Kind::Input => "input",
            Kind::Dependency => "dependency",
        };
        values.chain(absent).enumerate().map(move |(row, (value, keys))| {
            let (kind, name) = if row == 0 { (kind, &*self.name) } else { ("", "") };
            let keys: Vec<_> = keys.iter().map(|key| short(key)).collect();
            vec![Cell::new(kind), Cell::new(name), Cell::new(value), Cell::new(keys.join(" "))]
        })
    }
}

impl Value {
    fn shown(&self) -> String {
        match (&self.text, &self.fingerprint) {
            (Some(text), _) => format!("\"{text}\""),
            (None, Some(fingerprint)) => format!("#{}", short(fingerprint)),
            (None, None) => "not found".into(),
        }
    }
}

pub(super) fn table(report: &mut Report, differences: &[Difference]) {
    let columns = [Left("kind"), Left("name"), Left("value"), Left("entries")];
    report.table(&columns, differences.iter().flat_map(Difference::rows));
}
