//! Holding the size limit with no daemon: the writer that passes it evicts.
//!
//! It lists the cache twice. The first pass sums sizes by age, which gives the age to cut at; the
//! second removes. So time is linear, and memory does not depend on the number of entries.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use jitkit_cache_core::{Key, LOG_TARGET, Lock};

use super::age::age;
use super::folder::{self, Folder, Listed};
use super::lock::{EVICTION, FileLock};
use super::sweep::sweep;
use super::tally::{self, Tally};

/// The most evictions that one writer runs in a row, on behalf of other writers, before it returns
/// to its caller.
const MAX_ROUNDS: usize = 8;

/// How long a writer on a full disk waits for another process's eviction before it tries again.
const WAIT_FOR_EVICTOR: Duration = Duration::from_millis(50);

/// The age given to records past `max_age`, which are removed however much room there is.
const EXPIRED: u64 = u64::MAX;

/// Notes that `added` blocks were written under `newest`, and evicts if that passes `max_size`.
pub(super) fn keep_within(folder: &Folder, max_size: u64, added: u64, newest: Key) {
    let limit = tally::blocks_within(max_size);
    let mut tally = Tally::open(folder).ok();
    let before = tally.as_mut().and_then(|tally| tally.add(added).ok());
    // A count of zero means that the tally is new or lost. The cache must then be listed.
    if before.is_some_and(|before| before > 0 && before + added <= limit) {
        return;
    }

    for _ in 0..MAX_ROUNDS {
        // Two evictors at once, where there are no locks, remove more than they need to.
        let lock = FileLock::try_acquire(folder, EVICTION);
        if matches!(lock, Lock::Busy) {
            return;
        }
        sweep(folder);
        // Free a tenth of the limit, so that a full cache is not listed again after every write.
        let goal = Goal { blocks: limit - limit / 10, max_age: None };
        let evicted = evict_and_count(folder, tally.as_ref(), goal, &mut SpareNewest(newest));
        drop(lock);
        match evicted {
            // Other writers found the lock busy meanwhile, and rely on this process to evict again.
            Ok(left) if count(tally.as_ref()) > limit.max(left) => {}
            Ok(_) => return,
            Err(cause) => {
                let folder = folder.path().display();
                return tracing::debug!(target: LOG_TARGET, "cannot evict in {folder}: {cause}");
            }
        }
    }
}

/// Evicts for a record of `len` bytes that found the disk full, unless even an empty cache would
/// leave no room for it. Says whether another try is worth it.
pub(super) fn make_room(folder: &Folder, len: u64, newest: Key) -> bool {
    let lock = FileLock::try_acquire(folder, EVICTION);
    if matches!(lock, Lock::Busy) {
        thread::sleep(WAIT_FOR_EVICTOR);
        return true;
    }
    let keep_all = Goal { blocks: u64::MAX, max_age: None };
    let Ok(used) = evict(folder, keep_all, &mut SpareNewest(newest)) else { return false };
    let free = tally::blocks_within(fs2::available_space(folder.path()).unwrap_or(0));
    // The record, plus one block for its unit's folder and one for its manifest.
    let needed = tally::blocks(len) + 2;
    if used == 0 || needed > used + free {
        return false;
    }
    let goal = Goal { blocks: used.saturating_sub(needed.max(used / 10)), max_age: None };
    let left =
        evict_and_count(folder, Tally::open(folder).ok().as_ref(), goal, &mut SpareNewest(newest));
    left.is_ok_and(|left| left < used)
}

/// What an eviction may leave: this many blocks, and no record older than `max_age`.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub(super) blocks: u64,
    pub(super) max_age: Option<Duration>,
}

/// Removes what [`evict`] has chosen. `record` and `unit` return whether the path is gone.
pub(super) trait Remover {
    /// Called for each record, before any is chosen.
    fn listed(&mut self, _record: &Listed) {}
    fn record(&mut self, path: &Path, record: &Listed) -> bool;
    fn unit(&mut self, path: &Path, was_emptied: bool) -> bool;
}

/// A writer's remover, which spares the record that it has just written.
struct SpareNewest(Key);

impl Remover for SpareNewest {
    fn record(&mut self, path: &Path, record: &Listed) -> bool {
        record.key != self.0 && fs::remove_file(path).is_ok()
    }

    /// Only an empty folder can be removed. A writer that was about to use the folder creates it
    /// again.
    fn unit(&mut self, path: &Path, _: bool) -> bool {
        fs::remove_dir(path).is_ok()
    }
}

/// Evicts, and sets the tally to what is left.
pub(super) fn evict_and_count(
    folder: &Folder,
    tally: Option<&Tally>,
    goal: Goal,
    remover: &mut impl Remover,
) -> io::Result<u64> {
    let at_start = count(tally);
    let left = evict(folder, goal, remover)?;
    let written_meanwhile = count(tally).saturating_sub(at_start);
    tally.map_or(Ok(()), |tally| tally.set(folder, left + written_meanwhile))?;
    Ok(left)
}

fn count(tally: Option<&Tally>) -> u64 {
    tally.and_then(|tally| tally.blocks().ok()).unwrap_or(0)
}

/// Removes the least recently used records until `goal` is met. Returns the blocks that are left.
/// A reader that has a record open reads on undisturbed.
pub(super) fn evict(folder: &Folder, goal: Goal, remover: &mut impl Remover) -> io::Result<u64> {
    let now = SystemTime::now();
    let age_of = |record: &Listed| match age(record.used, now) {
        age if goal.max_age.is_some_and(|max_age| age >= max_age) => EXPIRED,
        age => coarse(age),
    };
    let mut total = 0;
    let mut by_age = BTreeMap::<u64, u64>::new();
    for unit in folder.units()? {
        // The folder's own block goes with its most recent record.
        let mut youngest = EXPIRED;
        for record in folder::records(&unit).into_iter().flatten() {
            let (age, blocks) = (age_of(&record), tally::blocks(record.len));
            remover.listed(&record);
            *by_age.entry(age).or_default() += blocks;
            total += blocks;
            youngest = youngest.min(age);
        }
        *by_age.entry(youngest).or_default() += 1;
        total += 1;
    }
    let expired = by_age.get(&EXPIRED).copied().unwrap_or(0);
    let excess = total.saturating_sub(goal.blocks).max(expired);
    let Some(mut cut) = Cut::freeing(excess, &by_age) else {
        return Ok(total);
    };

    for unit in folder.units()? {
        let (mut youngest, mut found, mut removed) = (EXPIRED, 0, 0);
        for record in folder::records(&unit).into_iter().flatten() {
            let (age, blocks) = (age_of(&record), tally::blocks(record.len));
            if cut.takes(age) && remover.record(&unit.join(record.key.to_string()), &record) {
                cut.freed(age, blocks);
                total = total.saturating_sub(blocks);
                removed += 1;
            }
            found += 1;
            youngest = youngest.min(age);
        }
        if youngest >= cut.age && remover.unit(&unit, found > 0 && removed == found) {
            cut.freed(youngest, 1);
            total = total.saturating_sub(1);
        }
    }
    Ok(total)
}

/// Removes every record older than `age`, and `quota` blocks of the records of exactly that age.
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
        age == EXPIRED || age > self.age || (age == self.age && self.quota > 0)
    }

    fn freed(&mut self, age: u64, blocks: u64) {
        if age == self.age {
            self.quota = self.quota.saturating_sub(blocks);
        }
    }
}

/// An age in milliseconds, to eight significant bits: within 1%, and some thousand values in all.
fn coarse(age: Duration) -> u64 {
    let millis = u64::try_from(age.as_millis()).unwrap_or(u64::MAX);
    let dropped = (u64::BITS - millis.leading_zeros()).saturating_sub(8);
    millis >> dropped << dropped
}
