//! Every profiler's recording, and the way from an event to those that are running.

use jitkit_memprof::live::Owner;
use jitkit_memprof::{CodeId, Profile, RowId};
use pyo3::ffi;
use pyo3::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bytes::books::{Balance, FIRST_LINE, LEVEL};
use super::bytes::meter::Meter;
use super::bytes::thread::Thread;
use super::bytes::{self, native};
use super::recording::{Event, Recording};
use super::resident::Uncounted;
use crate::exclusive::Exclusive;

static ALL: Exclusive<Recordings> = Exclusive::new(Recordings {
    running: Vec::new(),
    stopped: FxHashMap::with_hasher(FxBuildHasher),
    owners: 0,
    joint_owners: FxHashMap::with_hasher(FxBuildHasher),
    uncounted: None,
});

pub(super) struct Recordings {
    running: Vec<Recording>,
    stopped: FxHashMap<u64, Recording>,
    /// How many owners have been given out since the books were cleared. Past about a million,
    /// further lines get none, and so have no `retained`.
    owners: u32,
    /// For a thread that several profilers measure: an owner for each combination of their lines.
    joint_owners: FxHashMap<Vec<(u64, RowId)>, Owner>,
    /// Set only where libraries cannot be hooked.
    uncounted: Option<Uncounted>,
}

pub(super) fn id(code: *mut ffi::PyObject) -> CodeId {
    CodeId(code.addr() as u64)
}

/// Runs `action` on the recordings, with nothing counted. A thread without the GIL passes `None`.
pub(super) fn with<R>(py: Option<Python<'_>>, action: impl FnOnce(&mut Recordings) -> R) -> R {
    Thread::with(|thread| thread.hidden(|| ALL.reach(py, action)))
}

/// Gives the thread's bytes so far, and then the event, to each profiler that is running.
#[inline(always)]
pub(super) fn report(py: Python<'_>, thread: &Thread, code: CodeId, event: Event) {
    let meter = thread.meter(py);
    thread.hidden(|| {
        native::at_event(thread, meter);
        ALL.with(py, |all| {
            let owner = match (&mut all.running[..], &all.uncounted) {
                ([only], None) => {
                    let row = only.handle(meter, meter.take(), code, event);
                    row.and_then(|row| match only.sole_owners.get(row.0 as usize) {
                        Some(&Some(owner)) => Some(owner),
                        _ => add_sole_owner(only, row, &mut all.owners),
                    })
                }
                _ => all.report_to_each(thread, meter, code, event),
            };
            meter.set_owner(owner);
        });
    });
}

fn new_owner(count: &mut u32) -> Option<Owner> {
    Owner::new(FIRST_LINE + *count).inspect(|_| *count += 1)
}

#[cold]
fn add_sole_owner(recording: &mut Recording, row: RowId, count: &mut u32) -> Option<Owner> {
    let (owner, index) = (new_owner(count)?, row.0 as usize);
    recording.sole_owners.resize(recording.sole_owners.len().max(index + 1), None);
    recording.sole_owners[index] = Some(owner);
    recording.owners.push((owner, row));
    Some(owner)
}

impl Recordings {
    #[inline(never)]
    fn report_to_each(
        &mut self,
        thread: &Thread,
        meter: &'static Meter,
        code: CodeId,
        event: Event,
    ) -> Option<Owner> {
        if let Some(bytes) = self.uncounted.as_mut().and_then(|uncounted| uncounted.growth(thread))
        {
            self.running.iter_mut().for_each(|recording| recording.add_uncounted(meter, bytes));
        }
        let change = meter.take();
        let (mut first, mut others) = (None, Vec::new());
        for (index, recording) in self.running.iter_mut().enumerate() {
            match (recording.handle(meter, change, code, event), first) {
                (Some(row), None) => first = Some((index, row)),
                (Some(row), Some(_)) => others.push((recording.id, row)),
                (None, _) => {}
            }
        }
        let (index, row) = first?;
        let recording = &mut self.running[index];
        if others.is_empty() {
            let known = recording.sole_owners.get(row.0 as usize).copied().flatten();
            return known.or_else(|| add_sole_owner(recording, row, &mut self.owners));
        }
        others.push((recording.id, row));
        if let Some(&owner) = self.joint_owners.get(&others) {
            return Some(owner);
        }
        let owner = new_owner(&mut self.owners)?;
        for &(id, row) in &others {
            self.get(id)?.owners.push((owner, row));
        }
        self.joint_owners.insert(others, owner);
        Some(owner)
    }

    pub(super) fn add(&mut self, recording: Recording) {
        self.stopped.insert(recording.id, recording);
    }

    pub(super) fn remove(&mut self, id: u64) {
        self.stopped.remove(&id);
        self.running.retain(|recording| recording.id != id);
        self.joint_owners.retain(|lines, _| lines.iter().all(|it| it.0 != id));
    }

    pub(super) fn get(&mut self, id: u64) -> Option<&mut Recording> {
        self.running
            .iter_mut()
            .find(|recording| recording.id == id)
            .or_else(|| self.stopped.get_mut(&id))
    }

    pub(super) fn start(&mut self, py: Python<'_>, id: u64) {
        let Some(mut recording) = self.stopped.remove(&id) else { return };
        // The new recording must not see an earlier peak, so the level's peak is reset. The running
        // recordings copy it first.
        let balance = self.settle(Some(py));
        LEVEL.forget_peak();
        if recording.gauge.is_none() && !bytes::has_native_hooks() {
            self.uncounted.get_or_insert_with(Uncounted::new);
        }
        recording.start(&balance);
        self.running.push(recording);
    }

    pub(super) fn stop(&mut self, py: Python<'_>, id: u64) {
        if let Some(index) = self.running.iter().position(|recording| recording.id == id) {
            self.settle(Some(py));
            let mut recording = self.running.remove(index);
            recording.stop();
            self.add(recording);
        }
    }

    fn settle(&mut self, py: Option<Python<'_>>) -> Balance {
        native::count_touched_pages();
        let balance = Balance::read(py);
        self.running.iter_mut().for_each(|recording| recording.settle(&balance));
        balance
    }

    /// The code has been freed, so its address may go to other code.
    pub(super) fn forget_code(&mut self, code: CodeId) {
        self.running
            .iter_mut()
            .chain(self.stopped.values_mut())
            .for_each(|recording| recording.map.unassign(code));
    }

    /// In a forked child: begins every running recording again from nothing.
    pub(super) fn restart(&mut self, py: Python<'_>) {
        let balance = Balance::read(Some(py));
        self.uncounted = (!bytes::has_native_hooks()).then(Uncounted::new);
        for recording in &mut self.running {
            recording.restart();
            recording.start(&balance);
        }
    }

    /// The books have been cleared.
    pub(super) fn forget_owners(&mut self) {
        (self.owners, self.joint_owners, self.uncounted) = Default::default();
        self.running.iter_mut().chain(self.stopped.values_mut()).for_each(Recording::forget_owners);
    }
}

/// What a recording has so far, with the lines that are still running.
pub(super) fn profile(py: Option<Python<'_>>, id: u64) -> Option<Profile> {
    let copy = with(py, |all| {
        all.settle(py);
        Some(all.get(id)?.stopped_copy())
    });
    Thread::with(|thread| thread.hidden(|| copy.map(Recording::into_profile)))
}
