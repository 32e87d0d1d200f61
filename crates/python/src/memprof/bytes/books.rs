//! The process's ledgers of live blocks: one under the GIL, and sixteen under locks. A *book* is a
//! ledger with the totals of what was allocated and freed on no measured line.

use std::sync::Mutex;

use jitkit_memprof::live::{Block, Held, Ledger, Level, Owner};
use jitkit_memprof::{Counts, Outside};
use pyo3::Python;

use super::errno::keeping_errno;
use crate::exclusive::Exclusive;
use crate::lock;
use crate::memprof::renewable::Renewable;

/// Owns the blocks that are not the program's, and those from before the start.
pub(in crate::memprof) const NOBODY: Owner = Owner::wrapping(0);
pub(in crate::memprof) const UNMEASURED_CODE: Owner = Owner::wrapping(1);
pub(in crate::memprof) const OTHER_THREADS: Owner = Owner::wrapping(2);
/// The owners from here on stand for lines.
pub(in crate::memprof) const FIRST_LINE: u32 = 3;

pub(in crate::memprof) static LEVEL: Renewable<Level> = Renewable::new(Level::new());
static ATTACHED: Exclusive<Book> = Exclusive::new(Book::new(Ledger::roomy(LEVEL.get())));
static SHARED: Renewable<[Shard; SHARDS]> = Renewable::new([const { Shard::new() }; SHARDS]);
const SHARDS: usize = 16;

#[repr(align(128))]
struct Shard(Mutex<Book>);

impl Shard {
    const fn new() -> Self {
        Self(Mutex::new(Book::new(Ledger::new(LEVEL.get()))))
    }
}

pub(super) struct Book {
    pub(super) ledger: Ledger,
    /// The bytes that were freed and allocated on no line, by owner.
    outside: [[u64; 2]; FIRST_LINE as usize],
}

impl Book {
    const fn new(ledger: Ledger) -> Self {
        Self { ledger, outside: [[0; 2]; FIRST_LINE as usize] }
    }

    /// Adds to the totals of an owner that is no line. It does nothing for a line, whose bytes go
    /// through its thread's meter.
    #[inline(always)]
    pub(super) fn count(&mut self, owner: Owner, freed: u64, allocated: u64) {
        if let Some(total) = self.outside.get_mut(owner.number() as usize) {
            *total = [total[0].wrapping_add(freed), total[1].wrapping_add(allocated)];
        }
    }

    /// Records a block so that its release counts for nothing.
    pub(super) fn ignore(&mut self, address: usize) {
        self.ledger.insert(address, Block { size: 0, owner: NOBODY });
    }
}

/// Where an allocator's blocks are recorded.
#[derive(Clone, Copy)]
pub(super) enum Books<'py> {
    /// For the allocators that run only in threads that are attached to the interpreter.
    Attached(Python<'py>),
    /// For those that any thread may call.
    Shared,
}

impl Books<'_> {
    /// The thread must be hidden, since a book may allocate.
    #[inline(always)]
    pub(super) fn at<R>(self, address: usize, action: impl FnOnce(&mut Book) -> R) -> R {
        match self {
            Self::Attached(py) => ATTACHED.with(py, action),
            // glibc gives each thread heaps of 64 MiB, so threads seldom share a lock.
            Self::Shared => {
                keeping_errno(|| action(&mut lock(&SHARED[(address >> 26) % SHARDS].0)))
            }
        }
    }
}

/// Whether `address` is in a block that any thread may have allocated.
#[cfg(native_hooks)]
pub(super) fn covers(address: usize) -> bool {
    SHARED.iter().any(|shard| lock(&shard.0).ledger.covers(address))
}

/// What the books say at one moment.
pub(in crate::memprof) struct Balance {
    /// By owner.
    held: Vec<Held>,
    outside: [[u64; 2]; FIRST_LINE as usize],
}

impl Balance {
    pub(in crate::memprof) fn read(py: Option<Python<'_>>) -> Self {
        for_each(py, |book| book.ledger.flush());
        let mut balance = Self { held: Vec::new(), outside: Default::default() };
        for_each(py, |book| {
            book.ledger.add_to(&mut balance.held);
            let pairs =
                balance.outside.as_flattened_mut().iter_mut().zip(book.outside.as_flattened());
            pairs.for_each(|(total, part)| *total = total.wrapping_add(*part));
        });
        balance
    }

    /// What `owner` has now, and what it had at the peak.
    pub(in crate::memprof) fn of(&self, owner: Owner) -> [u64; 2] {
        let Held { now, at_peak } =
            self.held.get(owner.number() as usize).copied().unwrap_or_default();
        [now, at_peak].map(|it| it.max(0).unsigned_abs())
    }

    pub(in crate::memprof) fn outside(&self) -> [(Outside, Counts); 2] {
        [(Outside::UnmeasuredCode, UNMEASURED_CODE), (Outside::OtherThreads, OTHER_THREADS)].map(
            |(outside, owner)| {
                let mut counts = Counts::default();
                [counts.freed, counts.allocated] = self.outside[owner.number() as usize];
                [counts.retained, counts.at_peak] = self.of(owner);
                (outside, counts)
            },
        )
    }
}

pub(super) fn clear(py: Python<'_>) {
    for_each(Some(py), |book| {
        book.ledger.clear();
        book.outside = Default::default();
    });
    LEVEL.start();
}

fn for_each(py: Option<Python<'_>>, mut action: impl FnMut(&mut Book)) {
    ATTACHED.reach(py, &mut action);
    SHARED.iter().for_each(|shard| action(&mut lock(&shard.0)));
}

/// # Safety
///
/// As for [`Renewable::renew`].
#[cfg(unix)]
#[expect(unsafe_code, reason = "see there")]
pub(super) unsafe fn renew() {
    // SAFETY: As promised.
    unsafe {
        LEVEL.renew(Level::new());
        SHARED.renew([const { Shard::new() }; SHARDS]);
    }
}
