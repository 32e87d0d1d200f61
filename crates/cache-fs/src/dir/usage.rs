//! How much the cache has been used, summed over processes.
//!
//! The file is a line for each counter, such as `hits 00000000000000000012`. Its length is fixed,
//! so it is overwritten in place. Without locks, one of two simultaneous writers loses its counts.

use std::io::{self, Read, Seek, Write};
use std::thread;
use std::time::Duration;

use fs2::FileExt;

use super::file_size::check_file_size_limit;
use super::folder::{Folder, is_absent};
use super::lock::is_contended;

const MAX_LEN: u64 = 4096;
/// A writer holds the lock for microseconds. The wait is bounded, so that a suspended writer cannot
/// block this process.
const LOCK_ATTEMPTS: u32 = 8;

/// What the programs that write to one root have got from their caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Overloads that were loaded, from any layer.
    pub hits: u64,
    /// Those of the hits that came from the remote.
    pub remote_hits: u64,
    /// Overloads that had to be compiled.
    pub misses: u64,
    /// Compiles whose result could not be cached.
    pub uncachable: u64,
    /// Requests to the remote that failed, or were not made since it had failed.
    pub remote_errors: u64,
    /// How long the hits had taken to compile, in microseconds.
    pub saved_micros: u64,
}

impl Usage {
    fn counters(&mut self) -> [(&'static str, &mut u64); 6] {
        let Self { hits, remote_hits, misses, uncachable, remote_errors, saved_micros } = self;
        [
            ("hits", hits),
            ("remote_hits", remote_hits),
            ("misses", misses),
            ("uncachable", uncachable),
            ("remote_errors", remote_errors),
            ("saved_micros", saved_micros),
        ]
    }
}

pub(super) fn read(folder: &Folder) -> io::Result<Usage> {
    let mut usage = Usage::default();
    match folder.policy.open_for_reading(&folder.usage()) {
        Ok(file) => drop(add_stored(&mut usage, file)?),
        Err(cause) if is_absent(&cause) => {}
        Err(cause) => return Err(cause),
    }
    Ok(usage)
}

pub(super) fn add(folder: &Folder, mut usage: Usage) -> io::Result<()> {
    let mut file = folder.policy.open_for_updating(&folder.usage())?;
    for attempt in 0.. {
        match FileExt::try_lock_exclusive(&file) {
            Err(cause) if is_contended(&cause) && attempt == LOCK_ATTEMPTS => return Err(cause),
            Err(cause) if is_contended(&cause) => {
                thread::sleep(Duration::from_micros(20 << attempt))
            }
            _ => break,
        }
    }
    let updated = add_stored(&mut usage, &file).and_then(|others| {
        let lines = usage.counters().map(|(name, count)| format!("{name} {count:020}\n"));
        let text = lines.concat() + &others;
        check_file_size_limit(text.len() as u64)?;
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    });
    // Closing is not enough if another thread has just forked.
    let _ = FileExt::unlock(&file);
    updated
}

/// Returns the lines of counters that a later release has added. Damaged lines are dropped.
fn add_stored(usage: &mut Usage, file: impl Read) -> io::Result<String> {
    let (mut bytes, mut others) = (Vec::new(), String::new());
    file.take(MAX_LEN).read_to_end(&mut bytes)?;
    for line in String::from_utf8_lossy(&bytes).lines() {
        let Some((name, count)) = line.split_once(' ') else { continue };
        let Ok(count) = count.parse::<u64>() else { continue };
        match usage.counters().into_iter().find(|(known, _)| *known == name) {
            Some((_, sum)) => *sum = sum.saturating_add(count),
            None => others.extend([line, "\n"]),
        }
    }
    Ok(others)
}
