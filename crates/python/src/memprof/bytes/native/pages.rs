//! The touched pages of anonymous mappings, and whose they are.
//!
//! A mapping is only a reservation. Its pages count once the kernel has supplied them, which is looked
//! at after each slow line, and before any are given back. The line that is running on the thread that
//! made the mapping pays. For a library's worker, that is the thread that last began a line.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard};

use jitkit_memprof::live::Owner;

use super::is_a_python_thread;
use crate::lock;
use crate::memprof::bytes::books::{Books, NOBODY};
use crate::memprof::bytes::meter::{Meter, Payer};
use crate::memprof::bytes::thread::Thread;
use crate::memprof::clock::{self, Pace};
use crate::memprof::renewable::Renewable;

const CHUNK: usize = 64;
/// The kernel is asked about this many pages at a time.
const WINDOW: usize = 4096;

static SPACE: Renewable<Mutex<Space>> = Renewable::new(Mutex::new(Space::new()));
static ANY_IS_WATCHED: AtomicBool = AtomicBool::new(false);
static LATEST_METER: AtomicPtr<Meter> = AtomicPtr::new(null_mut());
static PACE: Pace = Pace::new();

/// Page numbers.
type Pages = Range<usize>;

pub(super) fn size() -> usize {
    // SAFETY: It takes any key.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

pub(super) fn range(start: *mut c_void, bytes: usize) -> Pages {
    start.addr() / size()..start.addr().saturating_add(bytes).div_ceil(size())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Never counted.
    File,
    /// Anonymous, and with no access when it was made.
    Reserved,
    /// Anonymous.
    Open,
}

#[derive(Clone, Copy)]
struct Mapping {
    end: usize,
    kind: Kind,
    /// `None` for a library's worker.
    maker: Option<Payer>,
    is_watched: bool,
}

pub(super) struct Space {
    /// By first page.
    mappings: BTreeMap<usize, Mapping>,
    /// The owner of each page that is counted, by its number over [`CHUNK`].
    chunks: BTreeMap<usize, Box<[Option<Owner>; CHUNK]>>,
    /// The process's page faults at the last look.
    faults: i64,
}

pub(super) fn hold() -> MutexGuard<'static, Space> {
    lock(&SPACE)
}

/// # Safety
///
/// As for [`Renewable::renew`].
pub(super) unsafe fn renew() {
    // SAFETY: As promised.
    unsafe { SPACE.renew(Mutex::new(Space::new())) };
}

pub(super) fn forget() {
    *hold() = Space::new();
    ANY_IS_WATCHED.store(false, Relaxed);
    LATEST_METER.store(null_mut(), Relaxed);
}

/// The thread is hidden, and is about to leave a line.
#[inline(always)]
pub(in crate::memprof) fn at_event(thread: &Thread, meter: &'static Meter) {
    LATEST_METER.store(std::ptr::from_ref(meter).cast_mut(), Relaxed);
    if ANY_IS_WATCHED.load(Relaxed) {
        let now = clock::ticks();
        if PACE.is_due(thread.latest_event.replace(now), now) {
            count_touched_pages();
        }
    }
}

/// The thread must be hidden.
#[cold]
pub(in crate::memprof) fn count_touched_pages() {
    if ANY_IS_WATCHED.load(Relaxed) {
        hold().count_all();
    }
}

impl Space {
    const fn new() -> Self {
        Self { mappings: BTreeMap::new(), chunks: BTreeMap::new(), faults: 0 }
    }

    pub(super) fn map(&mut self, thread: &Thread, pages: Pages, kind: Kind) {
        // What was here has been replaced, or was unmapped unseen.
        self.unmap(thread, pages.clone());
        let maker = payer_of(thread);
        let is_watched = kind != Kind::File;
        self.mappings.insert(pages.start, Mapping { end: pages.end, kind, maker, is_watched });
        ANY_IS_WATCHED.fetch_or(is_watched, Relaxed);
    }

    pub(super) fn unmap(&mut self, thread: &Thread, pages: Pages) {
        let removed = self.overlapping(pages.clone());
        for &(start, mapping) in &removed {
            self.mappings.remove(&start);
            if start < pages.start {
                self.mappings.insert(start, Mapping { end: pages.start, ..mapping });
            }
            if mapping.end > pages.end {
                self.mappings.insert(pages.end, mapping);
            }
        }
        if removed.iter().any(|(_, mapping)| mapping.is_watched) {
            ANY_IS_WATCHED.store(self.mappings.values().any(|mapping| mapping.is_watched), Relaxed);
        }
        let gone = self.take(pages, |_| true);
        credit(thread, &gone);
    }

    pub(super) fn remap(&mut self, thread: &Thread, old: Pages, new: Pages) {
        let Some(&(_, mapping)) = self.overlapping(old.clone()).first() else { return };
        let kept = self.take(old.start..old.start + old.len().min(new.len()), |_| true);
        self.unmap(thread, old.clone());
        self.unmap(thread, new.clone());
        let is_watched = mapping.kind != Kind::File;
        self.mappings.insert(new.start, Mapping { end: new.end, is_watched, ..mapping });
        ANY_IS_WATCHED.fetch_or(is_watched, Relaxed);
        for (page, owner) in kept {
            *self.owner_of(page - old.start + new.start) = Some(owner);
        }
    }

    /// Counts what has been touched, since the line may be at its peak.
    pub(super) fn before_release(&mut self, thread: &Thread, pages: Pages) {
        let watched =
            self.overlapping(pages.clone()).into_iter().filter(|(_, mapping)| mapping.is_watched);
        for (start, mapping) in watched.collect::<Vec<_>>() {
            self.count(resident(start.max(pages.start)..mapping.end.min(pages.end)), mapping.maker);
        }
        if ANY_IS_WATCHED.load(Relaxed) && PACE.is_due(thread.latest_event.get(), clock::ticks()) {
            self.count_all();
        }
    }

    pub(super) fn release_what_is_gone(&mut self, thread: &Thread, pages: Pages) {
        if !self.overlapping(pages.clone()).is_empty() {
            let left: Vec<_> = resident(pages.clone()).collect();
            let gone = self.take(pages, |page| left.binary_search(&page).is_err());
            credit(thread, &gone);
        }
    }

    /// Records a mapping from before the start, so that its release is counted.
    pub(super) fn adopt(&mut self, pages: Pages) {
        if self.overlapping(pages.clone()).is_empty() && is_anonymous(pages.start * size()) {
            let mapping =
                Mapping { end: pages.end, kind: Kind::Open, maker: None, is_watched: false };
            self.mappings.insert(pages.start, mapping);
            resident(pages).for_each(|page| *self.owner_of(page) = Some(NOBODY));
        }
    }

    /// Whether the memory at `address` is counted when it is touched.
    pub(super) fn covers(&self, address: usize) -> bool {
        let page = address / size();
        self.overlapping(page..page + 1).iter().any(|(_, mapping)| mapping.kind == Kind::Open)
    }

    fn count_all(&mut self) {
        // SAFETY: It is plain data, which the call fills in.
        let faults = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage.ru_minflt + usage.ru_majflt
        };
        if std::mem::replace(&mut self.faults, faults) == faults {
            return PACE.skip();
        }
        PACE.measure(|| {
            let watched = self.mappings.iter().filter(|(_, mapping)| mapping.is_watched);
            for (start, mapping) in
                watched.map(|(&start, &mapping)| (start, mapping)).collect::<Vec<_>>()
            {
                self.count(resident(start..mapping.end), mapping.maker);
            }
        });
    }

    /// Charges for those of `pages` that have no owner yet.
    fn count(&mut self, pages: impl Iterator<Item = usize>, maker: Option<Payer>) {
        let has_ended = |maker: &Payer| matches!(maker, Payer::Other(meter) if !meter.is_taken());
        let payer = maker.filter(|maker| !has_ended(maker)).unwrap_or_else(workers_payer);
        let (owner, mut pages, mut new) = (payer.owner(), pages.peekable(), 0);
        while let Some(&first) = pages.peek() {
            let chunk = self.chunk_of(first);
            while let Some(page) = pages.next_if(|page| page / CHUNK == first / CHUNK) {
                new += u64::from(chunk[page % CHUNK].is_none());
                chunk[page % CHUNK].get_or_insert(owner);
            }
        }
        let bytes = new * size() as u64;
        if bytes != 0 {
            Books::Shared.at(0, |book| {
                book.ledger.hold(owner, bytes as i64);
                book.count(owner, 0, bytes);
            });
            payer.count(0, bytes);
        }
    }

    /// Removes the counted pages that `chosen` accepts.
    fn take(&mut self, pages: Pages, chosen: impl Fn(usize) -> bool) -> Vec<(usize, Owner)> {
        let mut taken = Vec::new();
        let chunks = pages.start / CHUNK..pages.end.div_ceil(CHUNK);
        let emptied = self.chunks.extract_if(chunks, |number, chunk| {
            for (page, owner) in (number * CHUNK..).zip(chunk.iter_mut()) {
                let owner = owner.take_if(|_| pages.contains(&page) && chosen(page));
                taken.extend(owner.map(|owner| (page, owner)));
            }
            chunk.iter().all(Option::is_none)
        });
        emptied.for_each(drop);
        taken
    }

    fn chunk_of(&mut self, page: usize) -> &mut [Option<Owner>; CHUNK] {
        self.chunks.entry(page / CHUNK).or_insert_with(|| Box::new([None; CHUNK]))
    }

    fn owner_of(&mut self, page: usize) -> &mut Option<Owner> {
        &mut self.chunk_of(page)[page % CHUNK]
    }

    fn overlapping(&self, pages: Pages) -> Vec<(usize, Mapping)> {
        let before_the_end = self.mappings.range(..pages.end).rev();
        before_the_end
            .take_while(|(_, mapping)| mapping.end > pages.start)
            .map(|(&start, &mapping)| (start, mapping))
            .collect()
    }
}

/// Who pays for what `thread` maps or gives back; `None` if it is a library's worker.
fn payer_of(thread: &Thread) -> Option<Payer> {
    is_a_python_thread().then(|| match thread.call(Books::Shared).payer {
        // Its pages may be counted by any thread.
        Payer::Own(Some(meter)) => Payer::Other(meter),
        payer => payer,
    })
}

fn workers_payer() -> Payer {
    // SAFETY: It is null, or a meter, which is never freed.
    unsafe { LATEST_METER.load(Relaxed).as_ref() }.map_or(Payer::Own(None), Payer::Other)
}

fn credit(thread: &Thread, gone: &[(usize, Owner)]) {
    if gone.is_empty() {
        return;
    }
    let (payer, page) = (payer_of(thread).unwrap_or_else(workers_payer), size());
    Books::Shared.at(0, |book| {
        for run in gone.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 != NOBODY) {
            book.ledger.hold(run[0].1, -((run.len() * page) as i64));
        }
        book.count(payer.owner(), (gone.len() * page) as u64, 0);
    });
    payer.count((gone.len() * page) as u64, 0);
}

/// Those of `pages` that are in memory, in order.
fn resident(pages: Pages) -> impl Iterator<Item = usize> {
    pages.clone().step_by(WINDOW).flat_map(move |start| {
        let mut flags = vec![0u8; WINDOW.min(pages.end - start)];
        let address = without_provenance_mut(start * size());
        // SAFETY: There is a flag for each page. If some are not mapped, flags stay 0.
        unsafe { libc::mincore(address, flags.len() * size(), flags.as_mut_ptr()) };
        if flags.iter().fold(0, |any, flag| any | flag) & 1 == 0 {
            flags.clear();
        }
        (start..).zip(flags).filter(|(_, flag)| flag & 1 != 0).map(|(page, _)| page)
    })
}

fn is_anonymous(address: usize) -> bool {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let name_of = |line: &str| {
        let mut fields = line.split_ascii_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).ok());
        (start?..end?).contains(&address).then(|| fields.nth(4).unwrap_or_default().to_owned())
    };
    // A shared anonymous mapping is listed as /dev/zero.
    let name = String::from_utf8_lossy(&maps).lines().find_map(name_of);
    name.is_some_and(|name| name.is_empty() || name == "/dev/zero" || name.starts_with("[anon"))
}
