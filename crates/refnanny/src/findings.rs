//! The faults of all calls so far, folded.

use std::collections::BTreeMap;

use crate::Report;

/// The most different faults that are kept. Later ones are still reported, each time as new.
const MAX_FAULTS: usize = 100_000;

#[derive(Debug)]
pub(crate) struct Findings {
    by_function: BTreeMap<(String, u32, String), Report>,
    faults: usize,
}

impl Findings {
    pub(crate) const fn new() -> Self {
        Self { by_function: BTreeMap::new(), faults: 0 }
    }

    /// Folds in one call's report, and says whether any of its faults is new.
    pub(crate) fn add(&mut self, report: &Report) -> bool {
        let place = (report.file.clone(), report.line, report.function.clone());
        let is_full = self.faults >= MAX_FAULTS;
        if is_full && !self.by_function.contains_key(&place) {
            return true;
        }
        let empty = || Report { calls: 0, faults: Vec::new(), ..report.clone() };
        let folded = self.by_function.entry(place).or_insert_with(empty);
        folded.calls += report.calls;
        let mut new = 0;
        for fault in &report.faults {
            let has_no_room = is_full && folded.faults.iter().all(|known| known.kind != fault.kind);
            new += usize::from(has_no_room || folded.fold(fault.kind.clone(), fault.count));
        }
        self.faults = self.faults.saturating_add(new);
        new > 0
    }

    pub(crate) fn reports(&self) -> Vec<Report> {
        self.by_function.values().cloned().collect()
    }
}
