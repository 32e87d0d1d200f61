//! Holding the size limit with no daemon: the writer that passes it evicts.
//!
//! It lists the cache twice. The first pass sums sizes by age, which gives the age to cut at; the
//! second removes. So time is linear, and memory does not depend on the number of entries.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use jitkit_cache_core::{Key, LOG_TARGET, Lock};

use super::folder::{self, Folder};
use super::lock::FileLock;
use super::sweep::sweep;
use super::tally::{self, Tally};

pub(super) const LOCK_NAME: &str = "evict";

/// How often one writer evicts for others, before it gets back to its own compile.
const MAX_ROUNDS: usize = 8;

/// Notes that `added` blocks were written under `newest`, and evicts if that passes `max_size`.
pub(super) fn keep_within(folder: &Folder, max_size: u64, added: u64, newest: Key) {
    let limit = tally::blocks_within(max_size);
    let mut tally = Tally::open(folder).ok();
    let before = tally.as_mut().and_then(|tally| tally.add(added).ok());
    // Without a count, only a listing can tell.
    if before.is_some_and(|before| before > 0 && before + added <= limit) {
        return;
    }

    let count = || tally.as_ref().and_then(|tally| tally.blocks().ok()).unwrap_or(0);
    for _ in 0..MAX_ROUNDS {
        // Two evictors at once, where there are no locks, remove more than they need to.
        let lock = FileLock::try_acquire(folder, LOCK_NAME);
        if matches!(lock, Lock::Busy) {
            return;
        }
        sweep(folder);
        let at_start = count();
        // Freeing a tenth pays for the listing, which would otherwise follow every write.
        let evicted = evict(folder, limit - limit / 10, newest).and_then(|left| {
            let written_meanwhile = count().saturating_sub(at_start);
            tally.as_ref().map_or(Ok(()), |tally| tally.set(folder, left + written_meanwhile))?;
            Ok(left)
        });
        drop(lock);
        match evicted {
            // Those who wrote meanwhile found the lock busy, and rely on this process.
            Ok(left) if count() > limit.max(left) => {}
            Ok(_) => return,
            Err(cause) => {
                let folder = folder.path().display();
                return tracing::debug!(target: LOG_TARGET, "cannot evict in {folder}: {cause}");
            }
        }
    }
}

/// Removes the least recently used records but `spared`, down to `target` blocks. Returns the
/// blocks that are left. A reader that has a record open reads on undisturbed.
fn evict(folder: &Folder, target: u64, spared: Key) -> io::Result<u64> {
    let now = SystemTime::now();
    let mut total = 0;
    let mut by_age = BTreeMap::<u64, u64>::new();
    for unit in folder.units()? {
        // The folder's own block goes with its most recent record.
        let mut youngest = u64::MAX;
        for record in folder::records(&unit).into_iter().flatten() {
            let (age, blocks) = (coarse(age(record.used, now)), tally::blocks(record.len));
            *by_age.entry(age).or_default() += blocks;
            total += blocks;
            youngest = youngest.min(age);
        }
        *by_age.entry(youngest).or_default() += 1;
        total += 1;
    }
    let Some(mut cut) = Cut::freeing(total.saturating_sub(target), &by_age) else {
        return Ok(total);
    };

    for unit in folder.units()? {
        let mut youngest = u64::MAX;
        for record in folder::records(&unit).into_iter().flatten() {
            let (age, blocks) = (coarse(age(record.used, now)), tally::blocks(record.len));
            let remove = || fs::remove_file(unit.join(record.key.to_string())).is_ok();
            if record.key != spared && cut.takes(age) && remove() {
                cut.freed(age, blocks);
                total = total.saturating_sub(blocks);
            }
            youngest = youngest.min(age);
        }
        // This fails unless it is empty. A writer that needed it makes it again.
        if youngest >= cut.age && fs::remove_dir(&unit).is_ok() {
            cut.freed(youngest, 1);
            total = total.saturating_sub(1);
        }
    }
    Ok(total)
}

/// All that is older than `age` goes, and `quota` blocks of what is just that old.
struct Cut {
    age: u64,
    quota: u64,
}

impl Cut {
    fn freeing(mut excess: u64, by_age: &BTreeMap<u64, u64>) -> Option<Self> {
        if excess == 0 {
            return None;
        }
        for (&age, &blocks) in by_age.iter().rev() {
            if blocks >= excess {
                return Some(Self { age, quota: excess });
            }
            excess -= blocks;
        }
        None
    }

    fn takes(&self, age: u64) -> bool {
        age > self.age || (age == self.age && self.quota > 0)
    }

    fn freed(&mut self, age: u64, blocks: u64) {
        if age == self.age {
            self.quota = self.quota.saturating_sub(blocks);
        }
    }
}

/// How far `time` is from `now`. After a clock is set back, entries from the future must still age.
pub(super) fn age(time: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(time).unwrap_or_else(|ahead| ahead.duration())
}

/// An age in milliseconds, to eight significant bits: within 1%, and some thousand values in all.
fn coarse(age: Duration) -> u64 {
    let millis = u64::try_from(age.as_millis()).unwrap_or(u64::MAX);
    let dropped = (u64::BITS - millis.leading_zeros()).saturating_sub(8);
    millis >> dropped << dropped
}
