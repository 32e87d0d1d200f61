//! A family's counts for serde: one flat map, with `detailed` as a list of rows.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Counter, Detail, FamilyStats};

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    #[serde(rename = "type")]
    type_name: Cow<'a, str>,
    name: Cow<'a, str>,
    reason: Cow<'a, str>,
    count: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

/// The commonest row comes first.
pub(crate) fn serialize_rows<S: Serializer>(
    table: &BTreeMap<(Detail, String), u64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let rows = table.iter().map(|((detail, reason), &count)| Row {
        type_name: (*detail.type_name).into(),
        name: (*detail.name).into(),
        reason: reason.into(),
        count,
        file: detail.site.as_ref().map(|site| (*site.file).into()),
        line: detail.site.as_ref().map(|site| site.line),
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.count));
    rows.serialize(serializer)
}

/// Not derived, since `flatten` buffers its input, and an error would lose its line.
impl<'de> Deserialize<'de> for FamilyStats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields)
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = FamilyStats;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a family's counts")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<FamilyStats, A::Error> {
        let mut stats = FamilyStats::default();
        while let Some(field) = map.next_key::<String>()? {
            match (&*field, Counter::ALL.iter().find(|counter| counter.name() == field)) {
                (_, Some(&counter)) => stats.counts[counter] = map.next_value()?,
                ("executions", _) => stats.stated_executions = map.next_value()?,
                ("failure_kinds", _) => stats.failure_kinds = map.next_value()?,
                ("detailed", _) => {
                    map.next_value::<Vec<Row<'_>>>()?
                        .into_iter()
                        .for_each(|it| add(&mut stats, it));
                }
                // A counter of a later release.
                _ => map.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(stats)
    }
}

fn add(stats: &mut FamilyStats, row: Row<'_>) {
    let mut detail = Detail::new(&row.type_name, &row.name);
    if let Some(file) = row.file {
        detail = detail.at(&file, row.line.unwrap_or(0));
    }
    let count = stats.detailed.entry((detail, row.reason.into())).or_default();
    *count = count.saturating_add(row.count);
}
