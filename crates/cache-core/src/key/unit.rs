//! The thing that gets compiled, and the short name that its records are filed under.

use std::fmt;
use std::sync::Arc;

use super::{Fingerprint, Fingerprinter};

/// What gets compiled: a function, a module, a kernel. It is named, never located by a path, so a
/// program keeps its cache when it moves. Unrelated programs may share a unit without harm.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit(Arc<Names>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Names {
    compiler: String,
    prefix: String,
    module: String,
    name: String,
    fingerprint: Fingerprint,
    id: UnitId,
}

impl Unit {
    /// The unit with the qualified `name` in `module`, as `compiler` builds it. Any text will do.
    pub fn new(compiler: &str, module: &str, name: &str) -> Self {
        Self::from_parts(compiler, "", module, name)
    }

    /// A unit beside this one, for another kind of artifact of the same function.
    #[must_use]
    pub fn with_prefix(&self, prefix: &str) -> Self {
        Self::from_parts(self.compiler(), prefix, self.module(), self.name())
    }

    fn from_parts(compiler: &str, prefix: &str, module: &str, name: &str) -> Self {
        let mut fingerprint = Fingerprinter::new("jitkit unit");
        let fingerprint = fingerprint.text(compiler).text(prefix).text(module).text(name).finish();
        Self(Arc::new(Names {
            compiler: compiler.into(),
            prefix: prefix.into(),
            module: module.into(),
            name: name.into(),
            fingerprint,
            id: UnitId::new(module, name, fingerprint),
        }))
    }

    /// The compiler that builds it.
    pub fn compiler(&self) -> &str {
        &self.0.compiler
    }

    /// The kind of artifact; empty for the function's own code.
    pub fn prefix(&self) -> &str {
        &self.0.prefix
    }

    /// The module that holds it.
    pub fn module(&self) -> &str {
        &self.0.module
    }

    /// Its qualified name in the module.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name that a backend files it under.
    pub fn id(&self) -> &UnitId {
        &self.0.id
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.prefix().is_empty() {
            write!(f, "[{}] ", self.prefix())?;
        }
        if !self.module().is_empty() {
            write!(f, "{}.", self.module())?;
        }
        f.write_str(self.name())
    }
}

/// A unit's name as a folder or a key prefix, such as `geometry_area-5d0c1e6f2a9b8c47`.
///
/// It has at most 57 characters, all from `[a-z0-9_-]`, and ends in a hash. So it is legal on every
/// file system, is never a Windows device name, and differs where the names differ only in case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(String);

const READABLE_LEN: usize = 40;
const HASH_LEN: usize = 16;

impl UnitId {
    fn new(module: &str, name: &str, fingerprint: Fingerprint) -> Self {
        let mut id = String::with_capacity(READABLE_LEN + 1 + HASH_LEN);
        let words = [module, name]
            .into_iter()
            .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()))
            .filter(|word| !word.is_empty());
        for word in words {
            if !id.is_empty() {
                id.push('_');
            }
            id.push_str(word);
        }
        id.make_ascii_lowercase();
        // The end of a qualified name says the most.
        id.drain(..id.len().saturating_sub(READABLE_LEN));
        if id.is_empty() {
            id.push_str("unit");
        }
        id.push('-');
        id.push_str(&fingerprint.to_hex()[..HASH_LEN]);
        Self(id)
    }

    /// Recognizes an id among other names, as in a folder's listing.
    pub fn parse(text: &str) -> Option<Self> {
        let (readable, hash) = text.split_once('-')?;
        let valid = (1..=READABLE_LEN).contains(&readable.len())
            && readable.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
            && hash.len() == HASH_LEN
            && hash.bytes().all(|byte| matches!(byte, b'a'..=b'f' | b'0'..=b'9'));
        valid.then(|| Self(text.into()))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
