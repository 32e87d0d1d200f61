//! Looking for an overload: in each layer, then behind the lock, then in the local layer again.

use std::path::Path;
use std::sync::Arc;

use super::entry::Entry;
use super::lock::{HeldLock, Turn, Wait};
use super::pending::{Findings, Pending};
use super::question::Question;
use super::request::Request;
use super::walk::{Answer, Next, Walk};
use crate::format::Record;
use crate::key::DependencySet;
use crate::report::Reporter;
use crate::{
    Access, BoxError, Dependencies, Fingerprint, Inputs, Miss, Payload, Saved, Store, Unit,
};

/// The result of a lookup.
#[derive(Debug)]
#[must_use]
pub enum Lookup {
    /// The checked bytes of an entry, which is then to be accepted or rejected.
    Hit(Payload, Entry),
    /// There is no entry, and the caller is the one to compile.
    Miss(Pending),
}

/// How far one [`Search::step`] has got.
#[derive(Debug)]
#[must_use]
pub enum Step {
    /// The search has ended.
    Done(Lookup),
    /// The search needs the host to check a dependency.
    Ask(Question),
    /// Someone else is compiling the overload, and the step has slept for up to 50 ms. This is
    /// where an interpreter looks for Ctrl-C.
    Busy(Search),
}

impl From<Pending> for Step {
    fn from(pending: Pending) -> Self {
        Self::Done(Lookup::Miss(pending))
    }
}

/// A lookup that has not begun, or has not ended.
#[derive(Debug)]
#[must_use]
pub struct Search(Box<State>);

#[derive(Debug)]
struct State {
    request: Request,
    purpose: Purpose,
    is_reproducible: bool,
    stage: Stage,
    walk: Walk,
    /// The checksums of the entries that the host has rejected.
    rejected: Vec<u128>,
    lock: Option<HeldLock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A miss leads to a compile, and so takes the lock.
    Compile,
    /// A miss leads to no compile, and so takes no lock.
    Load,
    /// The compile is over. An entry matters only to a store that verifies.
    Save,
}

#[derive(Debug)]
enum Stage {
    Layer(usize),
    Lock(Wait),
    /// The local layer is read again after the lock, even with no wait: another compile may have
    /// ended since the first read.
    Again,
}

impl Store {
    /// Looks for the overload of `unit` that has these inputs, first waiting for anyone who is
    /// compiling it. For options, and for overloads that have dependencies, use a [`Search`].
    pub fn lookup(&self, unit: &Unit, inputs: &Inputs) -> Lookup {
        Search::new(self, unit, inputs).lookup()
    }
}

impl Search {
    /// A search for the overload of `unit` that has these inputs. Nothing is read yet.
    pub fn new(store: &Store, unit: &Unit, inputs: &Inputs) -> Self {
        Self(Box::new(State {
            request: Request::new(store.clone(), unit.clone(), inputs.clone()),
            purpose: Purpose::Compile,
            is_reproducible: true,
            stage: Stage::Layer(0),
            walk: Walk::new(),
            rejected: Vec::new(),
            lock: None,
        }))
    }

    /// Says where the function is defined, for warnings. It is no part of the key.
    pub fn defined_at(mut self, file: impl Into<Arc<Path>>, line: u32) -> Self {
        self.0.request.location = Some((file.into(), line));
        self
    }

    /// With `true`, a refusal gives no warning: nobody asked for this cache, or the host warns.
    pub fn quiet(mut self, quiet: bool) -> Self {
        self.0.request.quiet = quiet;
        self
    }

    /// With `true`, the host will map [the entry's file](Payload::take_file), so it is checked
    /// through a mapping too. As with any shared library, a program that then truncates the file in
    /// place kills the process; the cache never does.
    pub fn maps_file(mut self, maps_file: bool) -> Self {
        self.0.walk.access = if maps_file { Access::Map } else { Access::Copy };
        self
    }

    /// With `false`, the same inputs may compile to other bytes, so a store that
    /// [verifies](crate::StoreBuilder::verify) loads as usual.
    pub fn reproducible(mut self, is_reproducible: bool) -> Self {
        self.0.is_reproducible = is_reproducible;
        self
    }

    pub(crate) fn purpose(mut self, purpose: Purpose) -> Self {
        self.0.purpose = purpose;
        self
    }

    /// Runs to the end, for a host that records no dependencies.
    pub fn lookup(self) -> Lookup {
        self.lookup_with(|_| Err("the compiler checks no dependencies".into()))
    }

    /// Runs to the end. `resolve` repeats a lookup that a compile [recorded](Dependencies::record),
    /// and fingerprints what it finds now. An error is a miss.
    pub fn lookup_with(
        mut self,
        mut resolve: impl FnMut(&str) -> Result<Option<Fingerprint>, BoxError>,
    ) -> Lookup {
        loop {
            self = match self.step() {
                Step::Done(lookup) => return lookup,
                Step::Busy(search) => search,
                Step::Ask(question) => {
                    let found = resolve(question.dependency());
                    question.answer(found)
                }
            }
        }
    }

    /// Runs until it ends, needs the host, or has waited a moment.
    pub fn step(mut self) -> Step {
        let store = self.0.request.store.clone();
        if !store.is_enabled(&self.0.request.unit) {
            return self.give_up(Miss::Disabled).into();
        }
        if self.0.purpose == Purpose::Save && !self.is_verifying() {
            return self.miss(None).into();
        }
        loop {
            let State { request, stage, walk, purpose, lock, rejected, .. } = &mut *self.0;
            let layer = match stage {
                Stage::Layer(index) => store.layers().get(*index),
                Stage::Again => store.local(),
                Stage::Lock(wait) => {
                    match wait.take_turn(request) {
                        Turn::NotYet => return Step::Busy(self),
                        Turn::Now(held) => *lock = held,
                    }
                    if wait.has_waited() {
                        walk.answers.clear();
                    }
                    *stage = Stage::Again;
                    continue;
                }
            };
            let Some(layer) = layer else {
                // Take no lock for an overload that was uncachable before: waiters would gain
                // nothing.
                if *purpose != Purpose::Compile || store.local().is_none() || walk.was_refused {
                    return self.miss(None).into();
                }
                *stage = Stage::Lock(Wait::default());
                continue;
            };
            match (walk.next(request, layer), stage) {
                (Next::Ask(dependency, recorded), _) => {
                    return Step::Ask(Question::new(self, dependency, recorded));
                }
                (Next::Entry(record, _), Stage::Again) if rejected.contains(&record.checksum) => {}
                (Next::Entry(record, set), _) => return self.hit(record, set, layer.is_remote()),
                (Next::EndOfLayer, Stage::Layer(index)) => *index += 1,
                (Next::EndOfLayer, _) => return self.miss(None).into(),
            }
        }
    }

    /// Reports an overload as uncachable without looking for it, for a host that knows beforehand.
    pub fn refuse(self, reason: impl Into<String>) -> Saved {
        self.skip(Miss::Refused).refuse(reason)
    }

    /// Ends the search here, and reports `miss`.
    pub(crate) fn give_up(mut self, miss: Miss) -> Pending {
        self.0.walk.reason = Some(miss);
        self.miss(None)
    }

    /// Goes straight to the pending compile: reads no layer, takes no lock and reports no miss.
    pub(crate) fn skip(self, miss: Miss) -> Pending {
        Pending::new(self.0.request, miss, Findings::default())
    }

    pub(super) fn with_answer(mut self, dependency: String, answer: Answer) -> Self {
        self.0.walk.answers.insert(dependency, answer);
        self
    }

    /// Notes that the host cannot use the entry with this checksum.
    pub(super) fn rejecting(mut self, checksum: u128, reason: String) -> Self {
        self.0.rejected.push(checksum);
        self.0.walk.reason.get_or_insert(Miss::NotRebuilt(reason));
        self
    }

    pub(super) fn report(&self) -> Reporter<'_> {
        self.0.request.report()
    }

    fn is_verifying(&self) -> bool {
        self.0.is_reproducible && self.0.request.store.is_verifying()
    }

    fn hit(mut self, record: Record, set: DependencySet, is_remote: bool) -> Step {
        if let Stage::Again = self.0.stage {
            // Release the lock, so that the other waiters load in parallel. If the host rejects
            // this entry, the search waits for the lock again.
            self.0.walk.leave_layer();
            (self.0.lock, self.0.stage) = (None, Stage::Lock(Wait::default()));
        }
        if self.is_verifying() {
            self.0.walk.reason = Some(Miss::Verifying);
            return self.miss(Some(record.into_payload())).into();
        }
        let request = &self.0.request;
        if is_remote {
            // If this fails, the next lookup reads the remote again.
            request.store_locally(record.as_bytes(), &set);
        }
        let entry = Entry {
            search: self,
            dependencies: Dependencies::from_set(set),
            compile_time: record.compile_time,
            checksum: record.checksum,
            is_remote,
        };
        Step::Done(Lookup::Hit(record.into_payload(), entry))
    }

    fn miss(self, to_verify: Option<Payload>) -> Pending {
        let State { request, purpose, walk, lock, rejected, .. } = *self.0;
        let miss = match purpose {
            Purpose::Save => walk.reason.unwrap_or(Miss::FirstTime),
            _ => request.report().miss(walk.reason.unwrap_or_else(|| request.explain())),
        };
        let lock = lock.filter(|_| !walk.was_refused);
        let may_be_locked = purpose == Purpose::Save;
        Pending::new(request, miss, Findings { lock, may_be_locked, rejected, to_verify })
    }
}
