//! Fetching records before they are asked for, so that a program does not wait out one round trip
//! after another.
//!
//! Each run leaves an [itinerary] on the remote. The next run fetches it along with its first
//! record, and from then on prefetches the next records on it. A wrong guess costs only its
//! transfer, since the driver checks every record, however it came.

mod itinerary;

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache_core::{Access, Address, Backend, Blob, Error, Key, Store, UnitId};

use self::itinerary::{Itinerary, OwnedAddress};
use crate::PerProcess;
use crate::link::Link;

/// How many records are fetched beyond the one that the program has reached, and how many at once.
const WINDOW: usize = 64;
const MAX_THREADS: usize = 16;
/// Nothing more is fetched while this many bytes wait to be asked for.
const MAX_HELD: usize = 64 << 20;
/// An answer that is older is dropped, since others may have written to the remote meanwhile.
const MAX_AGE: Duration = Duration::from_secs(30);
/// An itinerary is saved only if it has this many records that the stored one lacks.
const MIN_NEW_RECORDS: usize = 4;

/// This process's prefetchers. They outlive their stores, which a program may drop before it exits.
static PREFETCHERS: PerProcess<Mutex<Vec<Arc<Prefetcher>>>> = PerProcess::new();

/// Queues an upload of what this process has used, for each remote that
/// [fetches ahead](crate::Remote::fetching_ahead) and can be written to.
pub fn save_itineraries() {
    let prefetchers = lock(PREFETCHERS.get_or_init(Mutex::default)).clone();
    prefetchers.iter().for_each(|prefetcher| prefetcher.save());
}

/// A remote's backend that serves a `get` from prefetched answers where it can.
#[derive(Debug)]
pub(crate) struct PrefetchingBackend {
    link: Arc<Link>,
    itineraries: Store,
    prefetcher: PerProcess<Arc<Prefetcher>>,
}

/// One process's use of one remote.
#[derive(Debug)]
struct Prefetcher {
    link: Arc<Link>,
    itineraries: Store,
    state: Mutex<State>,
    answered: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// What this process has used so far, from any layer.
    own: Itinerary,
    /// What earlier runs used; `None` until the remote is first needed.
    stored: Option<Itinerary>,
    /// What the program has last asked the remote for.
    reached: Option<OwnedAddress>,
    wanted: VecDeque<OwnedAddress>,
    fetches: HashMap<OwnedAddress, Fetch>,
    threads: usize,
    held: usize,
}

#[derive(Debug)]
enum Fetch {
    Wanted,
    UnderWay,
    Answered(Result<Option<Blob>, Error>, Instant),
    /// The program has taken the answer, or has fetched the record itself.
    Done,
}

impl PrefetchingBackend {
    pub(crate) fn new(link: Arc<Link>, itineraries: Store) -> Arc<Self> {
        Arc::new(Self { link, itineraries, prefetcher: PerProcess::new() })
    }

    pub(crate) fn note_use(&self, Address { unit, key }: Address<'_>) {
        let own = &mut lock(&self.prefetcher().state).own;
        if own.len() < itinerary::MAX_LEN {
            own.insert((unit.clone(), key));
        }
    }

    fn prefetcher(&self) -> &Arc<Prefetcher> {
        self.prefetcher.get_or_init(|| {
            let (link, itineraries) = (self.link.clone(), self.itineraries.clone());
            let (state, answered) = Default::default();
            Arc::new(Prefetcher { link, itineraries, state, answered })
        })
    }
}

impl Prefetcher {
    /// Moves the window to `record`. Returns its prefetched answer, waiting for a fetch that is
    /// under way, or `None` if the caller must fetch it.
    fn advance_to(self: &Arc<Self>, record: &OwnedAddress) -> Option<Result<Option<Blob>, Error>> {
        let mut state = lock(&self.state);
        state.reached = Some(record.clone());
        if state.stored.is_none() {
            self.fetch_itinerary(&mut state);
        }
        // If no thread has started on this record, the caller fetches it itself.
        if let Some(fetch @ Fetch::Wanted) = state.fetches.get_mut(record) {
            *fetch = Fetch::Done;
        }
        self.fill_window(&mut state);
        let is_under_way =
            |state: &mut State| matches!(state.fetches.get(record), Some(Fetch::UnderWay));
        let waited = self.answered.wait_while(state, is_under_way);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let fetch = std::mem::replace(state.fetches.get_mut(record)?, Fetch::Done);
        state.held -= fetch.len();
        match fetch {
            Fetch::Answered(answer, time) if time.elapsed() < MAX_AGE => Some(answer),
            _ => None,
        }
    }

    /// Starts to fetch the itinerary.
    fn fetch_itinerary(self: &Arc<Self>, state: &mut State) {
        state.stored = Some(Itinerary::new());
        if !self.link.endpoint.is_read_only() {
            lock(PREFETCHERS.get_or_init(Mutex::default)).push(self.clone());
        }
        let Some(first) = state.own.first().cloned() else { return };
        self.spawn(move |prefetcher| {
            let stored = itinerary::load(&prefetcher.itineraries, &first);
            let mut state = lock(&prefetcher.state);
            state.stored = Some(stored);
            prefetcher.fill_window(&mut state);
        });
    }

    fn fill_window(self: &Arc<Self>, state: &mut State) {
        let State { stored: Some(stored), reached: Some(reached), .. } = &*state else { return };
        let Some(position) = stored.get_index_of(reached) else { return };
        let window = stored.iter().skip(position + 1).take(WINDOW);
        let new =
            window.filter(|next| !state.fetches.contains_key(next) && !state.own.contains(*next));
        for record in Vec::from_iter(new.cloned()) {
            state.fetches.insert(record.clone(), Fetch::Wanted);
            state.wanted.push_back(record);
        }
        for _ in state.threads..state.wanted.len().min(MAX_THREADS) {
            state.threads += usize::from(state.held < MAX_HELD && self.spawn(Self::work));
        }
    }

    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) -> bool {
        let prefetcher = self.clone();
        thread::Builder::new().name("jitkit-ahead".into()).spawn(move || work(&prefetcher)).is_ok()
    }

    fn work(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        while state.held < MAX_HELD
            && let Some(record) = state.wanted.pop_front()
        {
            let Some(fetch @ Fetch::Wanted) = state.fetches.get_mut(&record) else { continue };
            *fetch = Fetch::UnderWay;
            drop(state);
            // A backend that panics must not leave the program waiting.
            let answer = catch_unwind(AssertUnwindSafe(|| {
                self.link.get_for(itinerary::address(&record), Access::Inspect)
            }));
            let fetch =
                answer.map_or(Fetch::Done, |answer| Fetch::Answered(answer, Instant::now()));
            state = lock(&self.state);
            state.held += fetch.len();
            state.fetches.insert(record, fetch);
            self.answered.notify_all();
        }
        state.threads -= 1;
    }

    /// If the stored itinerary has not arrived yet, this replaces it with the process's own records.
    /// That costs other programs with the same first lookup their prefetching for one run.
    fn save(&self) {
        let mut state = lock(&self.state);
        let State { own, stored: Some(stored), .. } = &mut *state else { return };
        if own.difference(stored).count() >= MIN_NEW_RECORDS {
            itinerary::save(&self.itineraries, own, stored);
            stored.extend(own.iter().cloned());
        }
    }
}

impl Fetch {
    fn len(&self) -> usize {
        if let Self::Answered(Ok(Some(blob)), _) = self { blob.len() } else { 0 }
    }
}

impl Backend for PrefetchingBackend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let fetched = self.prefetcher().advance_to(&(address.unit.clone(), address.key));
        fetched.unwrap_or_else(|| self.link.get(address))
    }

    /// An upload inspects a manifest in order to add to it, and so needs the latest.
    fn get_for(&self, address: Address<'_>, access: Access) -> Result<Option<Blob>, Error> {
        if access == Access::Inspect {
            self.link.get_for(address, access)
        } else {
            self.get(address)
        }
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.link.put(address, record)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.link.remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.link.list(unit, limit)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
