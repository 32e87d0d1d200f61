//! The slow path: details, and families that are named at run time. Both are bounded.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use super::{process, thread};
use crate::detail::shorten;
use crate::{Counter, Detail, Details, FamilyStats};

const OTHER: &str = "other";

static LIMIT: AtomicUsize = AtomicUsize::new(1_000);
static DETAILS: LazyLock<AtomicU8> = LazyLock::new(|| AtomicU8::new(details_from_env() as u8));

/// Sets how much detail is kept from now on, in place of `JITKIT_STATS_DETAILS`.
pub fn set_details(details: Details) {
    DETAILS.store(details as u8, Relaxed);
}

/// Sets how many rows a family's `detailed` table may have; 1,000 at first. Further details are
/// counted in a row whose type, name and reason are `other`.
pub fn set_detail_limit(rows: usize) {
    LIMIT.store(rows, Relaxed);
}

fn details_from_env() -> Details {
    let value = std::env::var_os("JITKIT_STATS_DETAILS").unwrap_or_default();
    match value.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "" | "on" => Details::On,
        "off" => Details::Off,
        "sites" => Details::Sites,
        _ => {
            // Counting has no way to fail, so this can only be said.
            let forms = "`off`, `on` or `sites`";
            let _ = writeln!(
                io::stderr(),
                "jitkit: warning: JITKIT_STATS_DETAILS is {value:?}, but it takes {forms}"
            );
            Details::On
        }
    }
}

pub(crate) fn add_slowly(family: &str, counter: Counter, count: u64) {
    let add = |stats: &mut FamilyStats| {
        stats.counts[counter] = stats.counts[counter].saturating_add(count);
    };
    add(process::registry().table.family_mut(family));
    thread::mirror(family, add);
}

pub(crate) fn fail_slowly(family: &str, reason: &str) {
    let add = |stats: &mut FamilyStats, reason: &str| {
        stats.counts.specialization_failure = stats.counts.specialization_failure.saturating_add(1);
        *stats.failure_kinds.entry(reason.into()).or_default() += 1;
    };
    let mut registry = process::registry();
    let stats = registry.table.family_mut(family);
    let reason = within_limit(&stats.failure_kinds, shorten(reason).into(), || OTHER.into());
    add(stats, &reason);
    drop(registry);
    thread::mirror(family, |stats| add(stats, &reason));
}

#[inline]
pub(crate) fn note(family: &str, reason: &str, detail: impl FnOnce() -> Detail) {
    match DETAILS.load(Relaxed) {
        level if level == Details::Off as u8 => {}
        level if level == Details::Sites as u8 => add_row(family, reason, detail()),
        _ => add_row(family, reason, Detail { site: None, ..detail() }),
    }
}

fn add_row(family: &str, reason: &str, detail: Detail) {
    let other = || (Detail::new(OTHER, OTHER), OTHER.into());
    let row = (detail, shorten(reason).into());
    let mut registry = process::registry();
    let table = &mut registry.table.family_mut(family).detailed;
    let row = within_limit(table, row, other);
    match table.get_mut(&row) {
        Some(count) => *count += 1,
        None => drop(table.insert(row.clone(), 1)),
    }
    drop(registry);
    thread::mirror(family, |stats| *stats.detailed.entry(row).or_default() += 1);
}

fn within_limit<K: Ord>(table: &BTreeMap<K, u64>, key: K, other: impl FnOnce() -> K) -> K {
    if table.len() < LIMIT.load(Relaxed) || table.contains_key(&key) { key } else { other() }
}
