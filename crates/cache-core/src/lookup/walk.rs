//! Finding the entries of one layer that are valid now.

use std::collections::{HashMap, VecDeque};

use super::request::{Fault, Request};
use crate::format::{Kind, Manifest, Record, Unreadable};
use crate::key::DependencySet;
use crate::store::{Layer, Role};
use crate::{Access, Change, Fingerprint, Key, Miss};

/// Where a search stands within a layer, and what it has learnt from all layers so far.
#[derive(Debug)]
pub(super) struct Walk {
    pub(super) access: Access,
    /// The present value of each dependency. Most sets share names, so the host is asked only once.
    pub(super) answers: HashMap<String, Answer>,
    /// The first reason for a miss, which is that of the nearest layer.
    pub(super) reason: Option<Miss>,
    /// Whether the local layer says that the overload's last compile was refused.
    pub(super) was_refused: bool,
    /// The sets of this layer that are left to try, or `None` before it has been read.
    sets: Option<VecDeque<DependencySet>>,
    /// How many dependencies of the first of them are known to hold.
    checked: usize,
    /// Why this layer's newest set does not hold.
    outdated: Option<Miss>,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) found: Result<Option<Fingerprint>, String>,
    pub(super) description: Option<String>,
}

pub(super) enum Next {
    Entry(Record, DependencySet),
    /// The host must say what this dependency is now; the fingerprint is what it was.
    Ask(String, Option<Fingerprint>),
    EndOfLayer,
}

impl Walk {
    pub(super) fn new() -> Self {
        Self {
            access: Access::Copy,
            answers: HashMap::new(),
            reason: None,
            was_refused: false,
            sets: None,
            checked: 0,
            outdated: None,
        }
    }

    /// Continues the search in `layer`. Pass the same layer until a call returns `EndOfLayer`.
    pub(super) fn next(&mut self, request: &Request, layer: &Layer) -> Next {
        if self.sets.is_none()
            && let Some(entry) = self.read_base(request, layer)
        {
            return Next::Entry(entry, DependencySet::new());
        }
        // Several sets can be valid at once, when one compile looked up only a part of what another
        // did.
        while let Some(set) = self.sets.as_ref().and_then(VecDeque::front) {
            let Some((name, &then)) = set.get_index(self.checked) else {
                let set = self.take_set();
                match self.read(request, layer, request.base_key.with_set(&set)) {
                    Some(entry) if entry.kind == Kind::Entry => return Next::Entry(entry, set),
                    _ => drop(self.reason.get_or_insert(Miss::Evicted)),
                }
                continue;
            };
            // In the order recorded, and only up to the first change: a host may have to import or
            // run something to answer, which a compile would no longer reach.
            match self.answers.get(name) {
                None => return Next::Ask(name.clone(), then),
                Some(answer) if answer.found == Ok(then) => self.checked += 1,
                Some(answer) => {
                    self.outdated.get_or_insert_with(|| answer.as_miss(name));
                    self.take_set();
                }
            }
        }
        self.sets = None;
        self.reason = self.reason.take().or(self.outdated.take());
        Next::EndOfLayer
    }

    /// Leaves the present layer before its end.
    pub(super) fn leave_layer(&mut self) {
        (self.sets, self.checked, self.outdated) = (None, 0, None);
    }

    fn take_set(&mut self) -> DependencySet {
        self.checked = 0;
        self.sets.as_mut().and_then(VecDeque::pop_front).unwrap_or_default()
    }

    /// Reads what is under the base key: returns an entry, and takes note of a manifest.
    fn read_base(&mut self, request: &Request, layer: &Layer) -> Option<Record> {
        self.sets = Some(VecDeque::new());
        let record = self.read(request, layer, request.base_key)?;
        if record.kind == Kind::Entry {
            return Some(record);
        }
        match record.body::<Manifest<'_>>() {
            Ok(manifest) => {
                self.was_refused |= manifest.refused && layer.role == Role::Local;
                self.outdated = manifest.sets.is_empty().then_some(Miss::Refused);
                self.sets = Some(manifest.sets.into());
            }
            Err(why) => self.fail(request, layer, request.base_key, Fault::Unreadable(why)),
        }
        None
    }

    fn read(&mut self, request: &Request, layer: &Layer, key: Key) -> Option<Record> {
        request.store.note_use(request.address(key));
        let record = request.read(layer, key, self.access);
        record.map_err(|fault| self.fail(request, layer, key, fault)).ok()?
    }

    fn fail(&mut self, request: &Request, layer: &Layer, key: Key, fault: Fault) {
        let (report, address) = (request.report(), request.address(key));
        let reason = match fault {
            // A remote's failure is not the reason for the miss: the local layers give a better
            // one.
            Fault::Backend(error) if layer.is_remote() => return report.remote_failed(&error),
            Fault::Backend(error) => {
                report.failed("load", &error);
                Miss::Unavailable(error.to_string())
            }
            Fault::Unreadable(Unreadable::OtherFormat(version)) => Miss::OtherFormat(version),
            Fault::Unreadable(Unreadable::Unsigned(why)) => {
                report.untrusted(address, &why, layer.is_remote());
                Miss::Untrusted(why)
            }
            Fault::Unreadable(Unreadable::Damaged(why)) => {
                report.damaged(address, &why);
                if layer.role == Role::Local {
                    // Remove the damaged record now: after a hit in a later layer, no save would
                    // replace it. If another process has replaced it since the read, this removes a
                    // good entry, which costs one compile.
                    let _ = layer.backend.remove(address);
                }
                Miss::Damaged(why)
            }
        };
        self.reason.get_or_insert(reason);
    }
}

impl Answer {
    fn as_miss(&self, dependency: &str) -> Miss {
        let name = self.description.as_deref().unwrap_or(dependency);
        match &self.found {
            Ok(_) => Miss::DependenciesChanged(vec![Change { name: name.into(), values: None }]),
            Err(why) => Miss::Unresolved(format!("{name}: {why}")),
        }
    }
}
