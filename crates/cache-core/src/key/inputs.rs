//! The named inputs of one compilation.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Fingerprint;

/// The input that tells one overload of a unit from another in messages.
pub(crate) const SIGNATURE: &str = "signature";

/// How many characters of a shown input an entry keeps, to explain a later miss.
const SHOWN_CHARS: usize = 200;

/// All that shapes an overload's code and is known before compiling.
///
/// Inputs have names so that a miss can say which one changed. The order of different names does
/// not matter. A name that is given twice keeps both values: an input is never dropped.
///
/// An input may be a secret, so only its fingerprint is stored or logged. The text is kept too for
/// the signature, target, compiler version and flags, and for what is added as [`shown`](Self::shown).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Inputs(Arc<Vec<Input>>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) name: Cow<'static, str>,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) text: Option<String>,
}

impl Inputs {
    /// The names of the inputs whose text is always fit to show.
    pub const ALWAYS_SHOWN: [&str; 5] =
        [SIGNATURE, "target", "compiler_version", "version", "flags"];

    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an input under a name of the compiler's choice.
    pub fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        let (name, Value { fingerprint, text, is_shown }) = (name.into(), value.into());
        let text = text.filter(|_| is_shown || Self::ALWAYS_SHOWN.contains(&&*name));
        let position = self.0.partition_point(|input| input.name <= name);
        Arc::make_mut(&mut self.0).insert(position, Input { name, fingerprint, text });
        self
    }

    /// Like [`with`](Self::with), for an input that is fit to show: the first 200 characters of its
    /// text are stored with the entry, and logged when they change. The key is the same.
    pub fn shown(self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        self.with(name, Value { is_shown: true, ..value.into() })
    }

    /// Adds the argument and result types. As text, it also names the overload in messages.
    pub fn signature(self, value: impl Into<Value>) -> Self {
        self.with(SIGNATURE, value)
    }

    /// Adds the machine that the code is for: its triple, CPU and CPU features.
    pub fn target(self, value: impl Into<Value>) -> Self {
        self.with("target", value)
    }

    /// Adds the version of the compiler, and of any library that emits code for it.
    pub fn compiler_version(self, value: impl Into<Value>) -> Self {
        self.with("compiler_version", value)
    }

    /// Adds the options that change the output.
    pub fn flags(self, value: impl Into<Value>) -> Self {
        self.with("flags", value)
    }

    /// Adds the source, bytecode or IR that is compiled.
    pub fn code(self, value: impl Into<Value>) -> Self {
        self.with("code", value)
    }

    /// Adds the captured values that are frozen into the code.
    pub fn closure(self, value: impl Into<Value>) -> Self {
        self.with("closure", value)
    }

    /// The inputs, ordered by name.
    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Input> {
        self.0.iter()
    }

    pub(crate) fn signature_text(&self) -> Option<&str> {
        self.iter().find(|input| input.name == SIGNATURE)?.text.as_deref()
    }
}

/// The value of an input: text, bytes, or a [`Fingerprint`] that stands for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    fingerprint: Fingerprint,
    text: Option<String>,
    is_shown: bool,
}

impl Value {
    /// A value that is keyed by `fingerprint` alone, and [shown](Inputs::shown) as `text`.
    pub fn labelled(fingerprint: Fingerprint, text: &str) -> Self {
        let text = match text.char_indices().nth(SHOWN_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.into(),
        };
        Self { fingerprint, text: Some(text), is_shown: true }
    }
}

impl From<Fingerprint> for Value {
    fn from(fingerprint: Fingerprint) -> Self {
        Self { fingerprint, text: None, is_shown: false }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self { is_shown: false, ..Self::labelled(Fingerprint::of(text), text) }
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Fingerprint::of(bytes).into()
    }
}

impl<const N: usize> From<&[u8; N]> for Value {
    fn from(bytes: &[u8; N]) -> Self {
        bytes.as_slice().into()
    }
}

impl From<&Vec<u8>> for Value {
    fn from(bytes: &Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}
