//! Saying which inputs changed, when nothing is stored under an overload's key.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::request::Request;
use crate::format::{Subject, Tail};
use crate::key::{Input, SIGNATURE};
use crate::store::Layer;
use crate::{Change, Key, Miss};

/// An explanation looks at this many records at most, and at this many bytes of their metadata.
const MAX_RECORDS: usize = 32;
const MAX_BYTES: usize = 2 << 20;

/// The first read of a record's end, which most metadata fits in.
const USUAL_TAIL_LEN: usize = 4096;

#[derive(Deserialize)]
struct About {
    subject: Subject<'static>,
}

impl Request {
    /// Compares the inputs with those of the unit's most similar record. No payload is read, so
    /// layers that need a signature checked are left out. Faults are left for the loads that need
    /// those records to report.
    pub(super) fn explain(&self) -> Miss {
        let trusted = self.store.layers().iter().filter(|layer| layer.keyring.is_none());
        let listed = trusted.flat_map(|layer| {
            let keys = layer.backend.list(self.unit.id(), MAX_RECORDS).unwrap_or_default();
            keys.into_iter().map(move |key| (layer, key))
        });
        let mut budget = MAX_BYTES;
        let candidates = listed.take(MAX_RECORDS).filter_map(|(layer, key)| {
            let About { subject } = self.metadata(layer, key, &mut budget)?.body(&key)?;
            Some(changes(&subject.inputs, self.inputs.iter().as_slice()))
        });

        // An earlier build of this signature says more than any build of another.
        let distance = |changes: &Vec<Change>| {
            (changes.iter().any(|change| change.name == SIGNATURE), changes.len())
        };
        match candidates.min_by_key(distance) {
            None => Miss::FirstTime,
            // An entry of this very overload, whose manifest is gone.
            Some(changes) if changes.is_empty() => Miss::Evicted,
            Some(changes) => Miss::InputsChanged(changes),
        }
    }

    /// The end of a record, with all its metadata, if `budget` still has room for that.
    fn metadata(&self, layer: &Layer, key: Key, budget: &mut usize) -> Option<Tail> {
        let read = |len| {
            let (bytes, record_len) = layer.backend.get_tail(self.address(key), len).ok()??;
            Some(Tail { bytes, record_len })
        };
        let tail = read(USUAL_TAIL_LEN)?;
        let needed = tail.needed_len()?;
        *budget = budget.checked_sub(needed)?;
        if needed <= tail.bytes.len() { Some(tail) } else { read(needed) }
    }
}

fn changes(before: &[Input], after: &[Input]) -> Vec<Change> {
    let names: BTreeSet<&str> = before.iter().chain(after).map(|input| &*input.name).collect();
    let change = |name: &str| {
        let [before, after] = [before, after].map(|inputs| named(inputs, name));
        let fingerprint = |input: &Input| input.fingerprint;
        let same = before.iter().map(fingerprint).eq(after.iter().map(fingerprint));
        let values = match (before, after) {
            _ if same => return None,
            ([before], [after]) => before.text.clone().zip(after.text.clone()),
            _ => None,
        };
        Some(Change { name: name.into(), values: values.filter(|(before, after)| before != after) })
    };
    let mut changes: Vec<Change> = names.into_iter().filter_map(change).collect();
    // Added and removed inputs come last, since a changed input is usually their cause.
    changes.sort_by_key(|change| {
        [before, after].iter().any(|all| named(all, &change.name).is_empty())
    });
    changes
}

/// The values of one name, among inputs that are ordered by name.
fn named<'a>(inputs: &'a [Input], name: &str) -> &'a [Input] {
    let rest = &inputs[inputs.partition_point(|input| *input.name < *name)..];
    &rest[..rest.partition_point(|input| input.name == name)]
}
