//! Collecting reports without running Python, which may be in no state to run when one is made.

use std::sync::{Arc, Mutex, Weak};

use jitkit_refnanny::Report;
use pyo3::prelude::*;

use super::children;
use crate::lock;

/// The most reports that one watcher keeps. A loop can make millions.
const MAX_REPORTS: usize = 100;

type Queue = Mutex<Vec<String>>;

static WATCHERS: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());

/// Gets each faulty call's report, as JSON, for as long as it lives; and from forked children, the
/// first report of each fault.
#[pyclass(frozen, module = "jitkit._native", name = "RefnannyWatcher")]
pub(crate) struct Watcher {
    queue: Arc<Queue>,
    children: Mutex<children::Reader>,
}

#[pymethods]
impl Watcher {
    #[new]
    fn new() -> Self {
        let (queue, mut watchers) = (Arc::default(), lock(&WATCHERS));
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(&queue));
        Self { queue, children: Mutex::new(children::Reader::from_now()) }
    }

    fn take(&self) -> Vec<String> {
        let mut reports = std::mem::take(&mut *lock(&self.queue));
        reports.extend(lock(&self.children).take(children::Kind::Fault));
        reports.truncate(MAX_REPORTS);
        reports
    }
}

pub(super) fn broadcast(report: &Report) {
    for queue in lock(&WATCHERS).iter().filter_map(Weak::upgrade) {
        let mut queue = lock(&queue);
        if queue.len() < MAX_REPORTS {
            queue.push(report.to_json());
        }
    }
}
