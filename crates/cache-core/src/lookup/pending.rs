//! A compile that is under way, and what becomes of its result.

use std::time::Duration;

use super::lock::HeldLock;
use super::request::Request;
use super::stopwatch::Stopwatch;
use crate::{Dependencies, Lock, Miss, Origin, Overload, Payload, Saved};

/// The right to compile an overload. It owns its key and its lock, and can cross threads.
///
/// Others who want the same overload wait until it is saved, refused or dropped. A thread that
/// holds a lock never blocks on a second one, so functions that call each other cannot deadlock.
#[derive(Debug)]
#[must_use = "dropping it lets others start the same compile"]
pub struct Pending(Box<State>);

#[derive(Debug)]
struct State {
    request: Request,
    miss: Miss,
    findings: Findings,
    started: Stopwatch,
    compile_time: Option<Duration>,
}

/// What a search hands on to the compile.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) lock: Option<HeldLock>,
    /// Whether the caller may hold the lock in another pending compile, from an earlier lookup.
    pub(super) may_be_locked: bool,
    /// The checksums of the entries that the host has rejected.
    pub(super) rejected: Vec<u128>,
    /// The entry that would have been loaded, if the store did not verify.
    pub(super) to_verify: Option<Payload>,
}

impl Pending {
    pub(super) fn new(request: Request, miss: Miss, findings: Findings) -> Self {
        let started = Stopwatch::start();
        Self(Box::new(State { request, miss, findings, started, compile_time: None }))
    }

    pub(crate) fn with_miss(mut self, miss: Miss) -> Self {
        self.0.miss = miss;
        self
    }

    /// Why there is something to compile.
    pub fn miss(&self) -> &Miss {
        &self.0.miss
    }

    /// Whether [`save`](Self::save) would look at its payload. If not, an empty one will do.
    pub fn wants_payload(&self) -> bool {
        let store = &self.0.request.store;
        let is_writable = store.local().is_some() || store.writable_remote().is_some();
        self.is_enabled() && (is_writable || self.0.findings.to_verify.is_some())
    }

    /// Makes the calling thread the holder of the lock, in place of the thread that looked up.
    /// Call it on a thread that takes over the compile, if that may look up other overloads.
    pub fn adopt(&mut self) {
        self.0.findings.lock.iter_mut().for_each(HeldLock::adopt);
    }

    /// Sets how long the compile took. By default that is the time since the miss.
    pub fn took(mut self, compile_time: Duration) -> Self {
        self.0.compile_time = Some(compile_time);
        self
    }

    /// Stores the compiler's output, unless `dependencies` hold a refusal, and releases the lock.
    pub fn save(self, payload: Vec<u8>, dependencies: &Dependencies) -> Saved {
        if let Some(reason) = dependencies.refusal() {
            return self.refuse(reason);
        }
        let (report, compile_time) = (self.0.request.report(), self.compile_time());
        let saved = match &self.0.findings.to_verify {
            _ if !self.wants_payload() => Saved::Skipped,
            Some(stored) => {
                let common = stored.iter().zip(&payload).take_while(|(old, new)| old == new);
                report.verified((**stored != *payload).then(|| common.count() as u64));
                Saved::Stored
            }
            None => match self.0.request.seal_entry(payload, dependencies.set(), compile_time) {
                Ok(entry) => self.0.request.store_entry(entry, dependencies.set()),
                Err(too_large) => return self.refuse(too_large.to_string()),
            },
        };
        report.compiled(&self.0.miss, compile_time);
        saved
    }

    /// Says why the output would be wrong in another process, and releases the lock. From now on,
    /// those who want this overload compile it side by side, until one of them saves it.
    pub fn refuse(self, reason: impl Into<String>) -> Saved {
        let (request, reason) = (&self.0.request, reason.into());
        if !self.is_enabled() {
            request.report().compiled(&self.0.miss, self.compile_time());
            return Saved::Skipped;
        }
        let Findings { lock, may_be_locked, rejected, .. } = &self.0.findings;
        if lock.is_some() || (*may_be_locked && matches!(request.try_lock(), Lock::Busy)) {
            request.note_refusal(rejected);
        }
        let location = request.location.as_ref().map(|(file, line)| (file.to_path_buf(), *line));
        request.report().uncachable(&reason, location, request.quiet);
        Saved::Uncachable(reason)
    }

    /// A compiled artifact with this miss as its origin, and the time so far as its compile time.
    pub fn overload<A>(&self, artifact: A, dependencies: Dependencies) -> Overload<A> {
        let origin = Origin::Compiled(self.0.miss.clone());
        Overload { artifact, dependencies, compile_time: self.compile_time(), origin }
    }

    fn compile_time(&self) -> Duration {
        self.0.compile_time.or_else(|| self.0.started.elapsed()).unwrap_or_default()
    }

    fn is_enabled(&self) -> bool {
        self.0.request.store.is_enabled(&self.0.request.unit)
    }
}
