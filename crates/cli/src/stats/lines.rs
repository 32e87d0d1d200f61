//! A sampled run as lines of source. In its `detailed` rows, `type` is the instruction, `name` is
//! the line's text, and `reason` is what the samples found.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jitkit_stats::{Site, Snapshot};

use super::wording;
use crate::quantity::grouped;
use crate::report::Column::{Left, Right};
use crate::report::{Cell, Report};

/// Below this, a share is mostly chance.
const FEW_SAMPLES: u64 = 100;

pub(super) struct Line<'a> {
    pub(super) site: &'a Site,
    pub(super) source: &'a str,
    pub(super) samples: u64,
    /// The most samples first.
    pub(super) findings: Vec<Finding<'a>>,
}

pub(super) struct Finding<'a> {
    pub(super) samples: u64,
    pub(super) instruction: &'a str,
    pub(super) state: &'a str,
}

pub(super) fn hottest_first(snapshot: &Snapshot) -> Vec<Line<'_>> {
    let mut lines = BTreeMap::new();
    for ((detail, state), &samples) in
        snapshot.families.values().flat_map(|family| &family.detailed)
    {
        if let Some(site) = &detail.site {
            let new = || Line { site, source: &detail.name, samples: 0, findings: Vec::new() };
            let line = lines.entry(site).or_insert_with(new);
            line.samples = line.samples.saturating_add(samples);
            line.findings.push(Finding { samples, instruction: &detail.type_name, state });
        }
    }
    let mut lines: Vec<_> = lines.into_values().collect();
    lines.iter_mut().for_each(|line| line.findings.sort_by_key(|finding| Reverse(finding.samples)));
    lines.sort_by_key(|line| Reverse(line.samples));
    lines
}

pub(super) fn summary(snapshot: &Snapshot, lines: &[Line<'_>]) -> String {
    let total = snapshot.samples.unwrap_or(0);
    let found = lines.iter().fold(0, |sum: u64, line| sum.saturating_add(line.samples));
    let (found, of) = (grouped(found), grouped(total));
    let advice = if total < FEW_SAMPLES { " That is few samples: run it for longer." } else { "" };
    format!(
        "{found} of {of} samples were in instructions that did not specialize or keep falling back.{advice}"
    )
}

pub(super) fn share(snapshot: &Snapshot, samples: u64) -> Option<f64> {
    snapshot.samples.filter(|&total| total > 0).map(|total| samples as f64 / total as f64)
}

pub(super) fn describe(snapshot: &Snapshot, limit: usize, report: &mut Report) {
    let lines = hottest_first(snapshot);
    report.note(&summary(snapshot, &lines));
    let rows = lines.iter().take(limit).flat_map(|line| {
        let head = vec![
            Cell::new(grouped(line.samples)),
            wording::percent(share(snapshot, line.samples)),
            Cell::new(format!("{}:{}  {}", line.site.file, line.site.line, line.source)),
        ];
        let findings = line.findings.iter().map(|Finding { samples, instruction, state }| {
            let text = format!("{:>6}  {instruction}  {state}", grouped(*samples));
            ["", "", &text].map(Cell::new).into()
        });
        [head].into_iter().chain(findings)
    });
    report.table(&[Right("samples"), Right("share"), Left("line")], rows);
    if lines.len() > limit {
        report.note(&format!("{} more; `--all` lists them.", lines.len() - limit));
    }
}
