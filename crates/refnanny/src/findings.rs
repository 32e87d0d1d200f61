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
        if self.faults >= MAX_FAULTS {
            return true;
        }
        let place = (report.file.clone(), report.line, report.function.clone());
        let empty = || Report { calls: 0, faults: Vec::new(), ..report.clone() };
        let folded = self.by_function.entry(place).or_insert_with(empty);
        folded.calls += report.calls;
        let new = report.faults.iter().filter(|it| folded.fold(it.kind.clone(), it.count)).count();
        self.faults += new;
        new > 0
    }

    pub(crate) fn reports(&self) -> Vec<Report> {
        self.by_function.values().cloned().collect()
    }
}
