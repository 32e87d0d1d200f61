//! Saying which inputs changed, when nothing is stored under an overload's key.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Request;
use crate::format::Subject;
use crate::key::{Input, SIGNATURE};
use crate::{Access, CacheImpl, Change, Miss};

/// An explanation reads at most this many records, and stops once it has read this many bytes.
const MAX_RECORDS: usize = 32;
const MAX_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
struct About {
    subject: Subject<'static>,
}

impl<I: CacheImpl> Request<'_, I> {
    /// Compares the inputs with those of the unit's most similar record. The remote is not
    /// asked, and faults are left for the loads that need those records to report.
    pub(super) fn explain(&self) -> Miss {
        let near = self.report.store.layers().iter().filter(|layer| !layer.is_remote());
        let listed = near.flat_map(|layer| {
            let keys = layer.backend.list(self.report.unit.id(), MAX_RECORDS).unwrap_or_default();
            keys.into_iter().map(move |key| (layer, key))
        });

        let mut candidates = Vec::new();
        let mut bytes = 0;
        for (layer, key) in listed.take(MAX_RECORDS) {
            let Ok(Some(record)) = self.read(layer, key, Access::Inspect) else { continue };
            if let Ok(About { subject }) = record.body() {
                candidates.push(changes(&subject.inputs, self.inputs.iter().as_slice()));
            }
            bytes += record.as_bytes().len();
            if bytes >= MAX_BYTES {
                break;
            }
        }

        // An earlier build of this signature says more than any build of another.
        let distance = |changes: &Vec<Change>| {
            (changes.iter().any(|change| change.name == SIGNATURE), changes.len())
        };
        match candidates.into_iter().min_by_key(distance) {
            None => Miss::FirstTime,
            // An entry of this very overload, whose manifest is gone.
            Some(changes) if changes.is_empty() => Miss::Evicted,
            Some(changes) => Miss::InputsChanged(changes),
        }
    }
}

fn changes(before: &[Input], after: &[Input]) -> Vec<Change> {
    let names: BTreeSet<&str> = before.iter().chain(after).map(|input| &*input.name).collect();
    let change = |name: &str| {
        let [before, after] = [before, after].map(|inputs| named(inputs, name));
        let same = before.iter().map(|it| it.fingerprint).eq(after.iter().map(|it| it.fingerprint));
        let values = match (before, after) {
            _ if same => return None,
            ([before], [after]) => before.text.clone().zip(after.text.clone()),
            _ => None,
        };
        Some(Change { name: name.into(), values: values.filter(|(before, after)| before != after) })
    };
    let mut changes: Vec<Change> = names.into_iter().filter_map(change).collect();
    // An input that came or went usually follows from one that changed.
    changes.sort_by_key(|it| [before, after].iter().any(|all| named(all, &it.name).is_empty()));
    changes
}

/// The values of one name, among inputs that are ordered by name.
fn named<'a>(inputs: &'a [Input], name: &str) -> &'a [Input] {
    let rest = &inputs[inputs.partition_point(|input| *input.name < *name)..];
    &rest[..rest.partition_point(|input| input.name == name)]
}
