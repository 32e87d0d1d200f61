//! What a record says about itself, as two MessagePack maps: a head, which is all that a hit parses,
//! and a body. Readers skip fields that they do not know, so adding one needs no new format version.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::key::{DependencySet, Input};
use crate::{Inputs, Key, Unit, Value};

/// The most dependency sets that a manifest lists.
const MAX_SETS: usize = 64;

/// The most bytes of lookups that a manifest keeps beyond its newest set.
const MAX_OLDER_SETS_LEN: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) key: Key,
    pub(crate) compile_nanos: u64,
}

/// Which overload a record is about.
#[derive(Serialize, Deserialize)]
pub(crate) struct Subject<'a> {
    compiler: Cow<'a, str>,
    prefix: Cow<'a, str>,
    module: Cow<'a, str>,
    name: Cow<'a, str>,
    pub(crate) inputs: Cow<'a, [Input]>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(unit: &'a Unit, inputs: &'a Inputs) -> Self {
        Self {
            compiler: unit.compiler().into(),
            prefix: unit.prefix().into(),
            module: unit.module().into(),
            name: unit.name().into(),
            inputs: inputs.iter().as_slice().into(),
        }
    }

    pub(crate) fn into_parts(self) -> (Unit, Inputs) {
        let unit = Unit::new(&self.compiler, &self.module, &self.name).with_prefix(&self.prefix);
        let inputs = self.inputs.into_owned().into_iter().fold(Inputs::new(), |inputs, input| {
            let labelled = input.text.map(|text| Value::labelled(input.fingerprint, &text));
            inputs.with(input.name, labelled.unwrap_or(input.fingerprint.into()))
        });
        (unit, inputs)
    }
}

/// The body of an entry.
#[derive(Serialize)]
pub(crate) struct Entry<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) dependencies: &'a DependencySet,
}

/// The body of a manifest: the dependency sets that an overload has had, newest first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) sets: Vec<DependencySet>,
    /// Whether the last compile was refused, so that the next is not worth waiting for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) refused: bool,
}

impl<'a> Manifest<'a> {
    pub(crate) fn new(subject: Subject<'a>, sets: Vec<DependencySet>) -> Self {
        Self { subject, sets, refused: false }
    }

    /// Puts `set` first, and forgets the oldest sets beyond the bounds.
    pub(crate) fn add(&mut self, set: &DependencySet) {
        let mut len = 0;
        self.sets.retain(|older| {
            len += older.keys().map(|lookup| lookup.len() + 40).sum::<usize>();
            older != set && len <= MAX_OLDER_SETS_LEN
        });
        self.sets.insert(0, set.clone());
        self.sets.truncate(MAX_SETS);
    }
}
