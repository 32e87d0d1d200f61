//! What is asked of the cache, and how that becomes a key. `docs/format.md` has the encoding.

mod dependencies;
mod fingerprint;
mod inputs;
mod unit;

use std::fmt;

pub use dependencies::Dependencies;
pub(crate) use dependencies::DependencySet;
pub use fingerprint::{Fingerprint, Fingerprinter};
pub(crate) use inputs::{Input, SIGNATURE};
pub use inputs::{Inputs, Value};
use serde::{Deserialize, Serialize};
pub use unit::{Unit, UnitId};

/// The name of one record: a hash of what was asked, never of what came out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(Fingerprint);

impl Key {
    /// The base key of an overload: all that is known before compiling.
    pub fn new(unit: &Unit, inputs: &Inputs) -> Self {
        let mut key = Fingerprinter::new("jitkit overload");
        key.fingerprint(unit.fingerprint()).number(inputs.iter().len() as u64);
        for input in inputs.iter() {
            key.text(&input.name).fingerprint(input.fingerprint);
        }
        Self(key.finish())
    }

    /// The key of the entry that was compiled against `dependencies`. With none, it is the base key.
    pub fn with_dependencies(&self, dependencies: &Dependencies) -> Self {
        self.with_set(dependencies.set())
    }

    pub(crate) fn with_set(&self, set: &DependencySet) -> Self {
        if set.is_empty() {
            return *self;
        }
        let mut key = Fingerprinter::new("jitkit entry");
        key.fingerprint(self.0).number(set.len() as u64);
        let mut sorted = Vec::from_iter(set);
        sorted.sort_unstable();
        for (lookup, found) in sorted {
            key.text(lookup).bytes(found.as_ref().map_or(&[], |found| found.as_bytes()));
        }
        Self(key.finish())
    }

    /// The hash.
    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// Reads a key back from the 64 lower-case hexadecimal digits that it displays as.
    pub fn from_hex(text: &str) -> Option<Self> {
        Fingerprint::from_hex(text).map(Self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({self})")
    }
}
