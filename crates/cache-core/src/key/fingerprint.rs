//! Hashes of values, over an encoding that is the same on every platform and in every release.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A BLAKE3 hash that stands for a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprint(#[serde(with = "serde_bytes")] [u8; 32]);

impl Fingerprint {
    /// The plain BLAKE3 hash of `bytes`. For a value with several parts, use a [`Fingerprinter`].
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).into())
    }

    /// Adopts a digest that a collision-resistant hash has already produced.
    pub const fn from_bytes(digest: [u8; 32]) -> Self {
        Self(digest)
    }

    /// The digest.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub(crate) fn from_hex(text: &str) -> Option<Self> {
        // One spelling only, so that a name and a key correspond one to one.
        if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return None;
        }
        blake3::Hash::from_hex(text).ok().map(|hash| Self(hash.into()))
    }

    pub(crate) fn to_hex(self) -> impl std::ops::Deref<Target = str> {
        blake3::Hash::from(self.0).to_hex()
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_hex())
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}

/// Builds a [`Fingerprint`] from parts. Each part carries its length, so `"ab", "c"` and
/// `"a", "bc"` differ. Write the length of a list before its items.
#[derive(Clone, Debug)]
pub struct Fingerprinter(blake3::Hasher);

impl Fingerprinter {
    /// Starts a fingerprint. `domain` names the kind of value, and keeps kinds apart.
    pub fn new(domain: &str) -> Self {
        let mut this = Self(blake3::Hasher::new());
        this.text(domain);
        this
    }

    /// Adds a number, as eight little-endian bytes.
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    /// Adds the length of `bytes`, then `bytes`.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).0.update(bytes);
        self
    }

    /// Adds text, as its UTF-8 bytes.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// Adds another fingerprint, as its 32 bytes.
    pub fn fingerprint(&mut self, fingerprint: Fingerprint) -> &mut Self {
        self.0.update(&fingerprint.0);
        self
    }

    /// The fingerprint of the parts so far.
    pub fn finish(&self) -> Fingerprint {
        Fingerprint(self.0.finalize().into())
    }
}
