//! The keys that sign records and bundles, and the file that holds them.

mod key;

use std::fmt;
use std::sync::Arc;

use self::key::Member;
pub use self::key::{KeyId, Signature};
use crate::{Error, ErrorKind};

/// A list of keys. A signature by any of them is accepted, and the first key that is not a public
/// key signs.
///
/// Whoever holds a key that signs can make every reader that accepts it run code.
#[derive(Clone)]
pub struct Keyring(Arc<[Member]>);

/// Why a [`Signature`] does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Forgery {
    /// It names a key that is not accepted.
    #[error("it was signed by the key {0}, which is not in the key file")]
    UnknownKey(KeyId),
    /// It was not made for these bytes.
    #[error("its signature does not match: it was altered or moved")]
    Mismatch,
}

impl Keyring {
    /// A secret Ed25519 key. `seed` must come from the system's source of randomness.
    pub fn ed25519(seed: [u8; 32]) -> Self {
        Self([Member::secret(seed)].into())
    }

    /// A symmetric key: readers need the same `secret`, and so can sign too. Prefer
    /// [`ed25519`](Self::ed25519).
    pub fn new(secret: [u8; 32]) -> Self {
        Self([Member::symmetric(secret)].into())
    }

    /// Reads a key file: a key on each line, with blank lines and `#` comments between them.
    ///
    /// # Errors
    ///
    /// If it has no key, or any other line. The error never quotes the file.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        // Key files that were concatenated can have byte-order marks in the middle.
        let text = encoding_rs::UTF_8.decode(file).0.replace(['\u{feff}', '\0'], "");
        let mut members = Vec::new();
        let text = text.to_ascii_lowercase().replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            for word in line.split('#').next().unwrap_or_default().split_whitespace() {
                members.push(Member::parse(word).ok_or_else(|| {
                    let why =
                        "is not a key, such as `jitkit-public-key:` and 64 hexadecimal digits";
                    Error::new(ErrorKind::Invalid, format_args!("line {number} {why}"))
                })?);
            }
        }
        match members.is_empty() {
            true => Err(Error::new(ErrorKind::Invalid, "it holds no key")),
            false => Ok(Self(members.into())),
        }
    }

    /// The text of a key file. It holds the secrets.
    pub fn to_text(&self) -> String {
        self.0.iter().map(|member| member.to_text() + "\n").collect()
    }

    /// The public halves of its Ed25519 keys, if it has any. They accept, and cannot sign.
    pub fn public(&self) -> Option<Self> {
        let members: Arc<[Member]> = self.0.iter().filter_map(Member::public).collect();
        (!members.is_empty()).then_some(Self(members))
    }

    /// Accepts the keys of `other` too.
    #[must_use]
    pub fn accepting(&self, other: &Self) -> Self {
        Self(self.0.iter().chain(&*other.0).cloned().collect())
    }

    /// The key that signs, unless all are public keys.
    pub fn signer(&self) -> Option<KeyId> {
        self.0.iter().find(|member| member.can_sign()).map(|member| member.id)
    }

    /// Every key that is accepted.
    pub fn ids(&self) -> impl Iterator<Item = KeyId> {
        self.0.iter().map(|member| member.id)
    }

    /// Signs `parts`, joined, if there is a [signer](Self::signer). Each kind of thing that is
    /// signed has its own `purpose`, so that one can never pass for another.
    pub fn sign(&self, purpose: &str, parts: &[&[u8]]) -> Option<Signature> {
        self.0.iter().find_map(|member| member.sign(purpose, parts))
    }

    /// Checks what [`sign`](Self::sign) gave.
    pub fn verify(
        &self,
        purpose: &str,
        parts: &[&[u8]],
        signature: &Signature,
    ) -> Result<(), Forgery> {
        let member = self.0.iter().find(|member| member.id == signature.key);
        let member = member.ok_or(Forgery::UnknownKey(signature.key))?;
        member.has_signed(purpose, parts, &signature.bytes).then_some(()).ok_or(Forgery::Mismatch)
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.ids().map(|id| id.to_string())).finish()
    }
}
