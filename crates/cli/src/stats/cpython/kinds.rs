//! Looks up the names of failure kinds in `kinds.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clap::ValueEnum;

use super::Release;

/// The section for the kinds that mean the same in every family.
const ANY_FAMILY: &str = "*";

type Names = BTreeMap<(Release, u64), &'static str>;

static FAMILIES: LazyLock<BTreeMap<&str, Names>> =
    LazyLock::new(|| parse(include_str!("kinds.txt")).expect("kinds.txt is well formed"));

pub(super) fn name(release: Release, family: &str, kind: u64) -> Option<&'static str> {
    let find = |family| FAMILIES.get(family)?.get(&(release, kind)).copied();
    find(family).or_else(|| find(ANY_FAMILY))
}

fn parse(text: &'static str) -> Option<BTreeMap<&'static str, Names>> {
    let mut families = BTreeMap::<_, Names>::new();
    let mut section = "";
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            section = heading.strip_suffix(']')?;
            continue;
        }
        let (span, rest) = line.split_once(' ')?;
        let (kind, name) = rest.trim_start().split_once("  ")?;
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let span = Release::from_str(first, false).ok()?..=Release::from_str(last, false).ok()?;
        for &release in Release::value_variants().iter().filter(|it| span.contains(it)) {
            for family in section.split(' ') {
                families.entry(family).or_default().insert((release, kind.parse().ok()?), name);
            }
        }
    }
    Some(families)
}
