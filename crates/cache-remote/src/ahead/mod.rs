//! Fetching records before they are asked for, so that a program does not wait out one round trip
//! after another.
//!
//! Each run leaves an [itinerary] on the remote. The next run fetches it along with its first
//! record, and from then on keeps a window of what follows under way. A wrong guess costs only its
//! transfer, since the driver checks every record, however it came.

mod itinerary;

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache_core::{Access, Address, Backend, Blob, Error, Key, Store, UnitId};

use self::itinerary::{Itinerary, Stop};
use crate::PerProcess;
use crate::link::Link;

/// How many records are fetched beyond the one that the program has reached, and how many at once.
const WINDOW: usize = 64;
const MAX_THREADS: usize = 16;
/// Nothing more is fetched while this many bytes wait to be asked for.
const MAX_HELD: usize = 64 << 20;
/// An answer that is older is dropped, since others may have written to the remote meanwhile.
const MAX_AGE: Duration = Duration::from_secs(30);
/// An itinerary is saved only if it has this many stops that the stored one lacks.
const MIN_NEWS: usize = 4;

/// This process's journeys. They outlive their stores, which a program may drop before it exits.
static JOURNEYS: PerProcess<Mutex<Vec<Arc<Journey>>>> = PerProcess::new();

/// Queues an upload of what this process has used, for each remote that
/// [fetches ahead](crate::Remote::fetching_ahead) and can be written to.
pub fn save_itineraries() {
    let journeys = lock(JOURNEYS.get_or_init(Mutex::default)).clone();
    journeys.iter().for_each(|journey| journey.save());
}

/// A remote's backend, with some of its answers ready.
#[derive(Debug)]
pub(crate) struct Ahead {
    link: Arc<Link>,
    itineraries: Store,
    journey: PerProcess<Arc<Journey>>,
}

/// One process's use of one remote.
#[derive(Debug)]
struct Journey {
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
    reached: Option<Stop>,
    wanted: VecDeque<Stop>,
    fetches: HashMap<Stop, Fetch>,
    threads: usize,
    held: usize,
}

#[derive(Debug)]
enum Fetch {
    Wanted,
    UnderWay,
    Answered(Result<Option<Blob>, Error>, Instant),
    /// The program has had the answer, or has asked by itself.
    Over,
}

impl Ahead {
    pub(crate) fn new(link: Arc<Link>, itineraries: Store) -> Arc<Self> {
        Arc::new(Self { link, itineraries, journey: PerProcess::new() })
    }

    pub(crate) fn note_use(&self, Address { unit, key }: Address<'_>) {
        let own = &mut lock(&self.journey().state).own;
        if own.len() < itinerary::MAX_LEN {
            own.insert((unit.clone(), key));
        }
    }

    fn journey(&self) -> &Arc<Journey> {
        self.journey.get_or_init(|| {
            let (link, itineraries) = (self.link.clone(), self.itineraries.clone());
            let (state, answered) = Default::default();
            Arc::new(Journey { link, itineraries, state, answered })
        })
    }
}

impl Journey {
    /// Moves the window on to `stop`, and gives its answer if that has been fetched, or is under way.
    fn reach(self: &Arc<Self>, stop: &Stop) -> Option<Result<Option<Blob>, Error>> {
        let mut state = lock(&self.state);
        state.reached = Some(stop.clone());
        if state.stored.is_none() {
            self.set_out(&mut state);
        }
        // What no thread has begun is left to the caller.
        if let Some(fetch @ Fetch::Wanted) = state.fetches.get_mut(stop) {
            *fetch = Fetch::Over;
        }
        self.fill_window(&mut state);
        let is_under_way = |it: &mut State| matches!(it.fetches.get(stop), Some(Fetch::UnderWay));
        let waited = self.answered.wait_while(state, is_under_way);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let fetch = std::mem::replace(state.fetches.get_mut(stop)?, Fetch::Over);
        state.held -= fetch.len();
        match fetch {
            Fetch::Answered(answer, time) if time.elapsed() < MAX_AGE => Some(answer),
            _ => None,
        }
    }

    /// Starts to fetch the itinerary.
    fn set_out(self: &Arc<Self>, state: &mut State) {
        state.stored = Some(Itinerary::new());
        if !self.link.endpoint.is_read_only() {
            lock(JOURNEYS.get_or_init(Mutex::default)).push(self.clone());
        }
        let Some(first) = state.own.first().cloned() else { return };
        self.spawn(move |journey| {
            let stored = itinerary::load(&journey.itineraries, &first);
            let mut state = lock(&journey.state);
            state.stored = Some(stored);
            journey.fill_window(&mut state);
        });
    }

    fn fill_window(self: &Arc<Self>, state: &mut State) {
        let State { stored: Some(stored), reached: Some(reached), .. } = &*state else { return };
        let Some(position) = stored.get_index_of(reached) else { return };
        let window = stored.iter().skip(position + 1).take(WINDOW);
        let new = window.filter(|it| !state.fetches.contains_key(it) && !state.own.contains(*it));
        for stop in Vec::from_iter(new.cloned()) {
            state.fetches.insert(stop.clone(), Fetch::Wanted);
            state.wanted.push_back(stop);
        }
        for _ in state.threads..state.wanted.len().min(MAX_THREADS) {
            state.threads += usize::from(state.held < MAX_HELD && self.spawn(Self::work));
        }
    }

    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) -> bool {
        let journey = self.clone();
        thread::Builder::new().name("jitkit-ahead".into()).spawn(move || work(&journey)).is_ok()
    }

    fn work(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        while state.held < MAX_HELD
            && let Some(stop) = state.wanted.pop_front()
        {
            let Some(fetch @ Fetch::Wanted) = state.fetches.get_mut(&stop) else { continue };
            *fetch = Fetch::UnderWay;
            drop(state);
            // A backend that panics must not leave the program waiting.
            let answer = catch_unwind(AssertUnwindSafe(|| {
                self.link.get_for(itinerary::address(&stop), Access::Inspect)
            }));
            let fetch = answer.map_or(Fetch::Over, |it| Fetch::Answered(it, Instant::now()));
            state = lock(&self.state);
            state.held += fetch.len();
            state.fetches.insert(stop, fetch);
            self.answered.notify_all();
        }
        state.threads -= 1;
    }

    fn save(&self) {
        let mut state = lock(&self.state);
        let State { own, stored: Some(stored), .. } = &mut *state else { return };
        if own.difference(stored).count() >= MIN_NEWS {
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

impl Backend for Ahead {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let fetched = self.journey().reach(&(address.unit.clone(), address.key));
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
