//! The resident size, for memory that no counted allocator sees.

use std::fs;

use super::bytes::books::LEVEL;
use super::bytes::thread::Thread;
use super::clock::{self, Pace};

/// Finds the growth of the resident size that no counted allocation explains.
pub(super) struct Uncounted {
    pace: Pace,
    /// The resident size at the last look.
    resident: u64,
    /// How far that was above the counted level, or at the start if that is more. An array that is
    /// counted at once and touched later must not count again.
    excess: i64,
    first_excess: i64,
}

impl Uncounted {
    pub(super) fn new() -> Self {
        let resident = size(false);
        let excess = resident as i64 - LEVEL.now();
        Self { pace: Pace::new(), resident, excess, first_excess: excess }
    }

    /// Since the last look, if one is due at the end of this thread's line.
    pub(super) fn growth(&mut self, thread: &Thread) -> Option<u64> {
        let now = clock::ticks();
        self.pace.is_due(thread.latest_event.replace(now), now).then_some(())?;
        let resident = self.pace.measure(|| size(false));
        let excess = (resident as i64 - LEVEL.now()).max(self.first_excess);
        let unexplained = u64::try_from(excess - std::mem::replace(&mut self.excess, excess)).ok();
        let growth = resident.saturating_sub(std::mem::replace(&mut self.resident, resident));
        Some(growth.min(unexplained?))
    }
}

/// In bytes; 0 where the system does not say.
pub(super) fn size(include_children: bool) -> u64 {
    let own = memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64);
    own + if include_children { of_descendants() } else { 0 }
}

/// Linux only. Its `children` files are optional, so this looks at every process.
fn of_descendants() -> u64 {
    let field = |status: &str, name: &str| -> Option<u64> {
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        value.split_whitespace().next()?.parse().ok()
    };
    let process = |entry: fs::DirEntry| {
        let id: u64 = entry.file_name().to_str()?.parse().ok()?;
        // A process's name may be any bytes.
        let status = fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Some((id, field(&status, "PPid:")?, field(&status, "VmRSS:").unwrap_or(0) * 1024))
    };
    let mut others: Vec<_> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(process).collect();
    let (mut parents, mut sum) = (vec![u64::from(std::process::id())], 0);
    while let Some(parent) = parents.pop() {
        for (child, _, size) in others.extract_if(.., |&mut (_, of, _)| of == parent) {
            parents.push(child);
            sum += size;
        }
    }
    sum
}
