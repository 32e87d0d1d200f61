//! The secrets that sign records, and their text form.

use std::fmt;
use std::sync::Arc;

use crate::{Error, ErrorKind, Fingerprint};

const PREFIX: &str = "jitkit-key-1:";

/// Signing keys: the first signs, and each is accepted.
///
/// Whoever holds one can make every reader that accepts it run code.
#[derive(Clone)]
pub struct Keyring(Arc<[Secret]>);

#[derive(Clone)]
struct Secret {
    id: KeyId,
    bytes: [u8; 32],
}

/// The public name of a signing key. It displays as 16 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyId(pub [u8; 8]);

impl Keyring {
    /// One key. `secret` must come from the system's source of randomness.
    pub fn new(secret: [u8; 32]) -> Self {
        Self([Secret::new(secret)].into())
    }

    /// Reads a key file: a key on each line, with blank lines and `#` comments between them.
    ///
    /// # Errors
    ///
    /// If it has no key, or any other line. The error never quotes the file.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        // Files that were joined have byte-order marks inside.
        let text = encoding_rs::UTF_8.decode(file).0.replace(['\u{feff}', '\0'], "");
        let mut secrets = Vec::new();
        let text = text.to_ascii_lowercase().replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            for word in line.split('#').next().unwrap_or_default().split_whitespace() {
                let secret = word.strip_prefix(PREFIX).and_then(Fingerprint::from_hex);
                let secret = secret.ok_or_else(|| {
                    let why = format!("line {number} is not `{PREFIX}` and 64 hexadecimal digits");
                    Error::new(ErrorKind::Invalid, why)
                })?;
                secrets.push(Secret::new(*secret.as_bytes()));
            }
        }
        match secrets.is_empty() {
            true => Err(Error::new(ErrorKind::Invalid, "it holds no key")),
            false => Ok(Self(secrets.into())),
        }
    }

    /// The text of a key file. It holds the secrets.
    pub fn to_text(&self) -> String {
        self.0.iter().map(|it| format!("{PREFIX}{}\n", Fingerprint::from_bytes(it.bytes))).collect()
    }

    /// Accepts the keys of `other` too.
    #[must_use]
    pub fn accepting(&self, other: &Self) -> Self {
        Self(self.0.iter().chain(&*other.0).cloned().collect())
    }

    /// The key that signs.
    pub fn signer(&self) -> KeyId {
        self.0[0].id
    }

    /// Every key that is accepted, the signer first.
    pub fn ids(&self) -> impl Iterator<Item = KeyId> {
        self.0.iter().map(|secret| secret.id)
    }

    /// A key for keyed BLAKE3 that follows from the key `id`, if that is accepted. Each kind of
    /// thing that is signed has its own `purpose`, so that one can never pass for another.
    pub fn derive(&self, id: KeyId, purpose: &str) -> Option<[u8; 32]> {
        let secret = self.0.iter().find(|secret| secret.id == id)?;
        Some(blake3::derive_key(purpose, &secret.bytes))
    }
}

impl Secret {
    fn new(bytes: [u8; 32]) -> Self {
        let hash = blake3::derive_key("jitkit key id", &bytes);
        Self { id: KeyId(std::array::from_fn(|i| hash[i])), bytes }
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.ids().map(|id| id.to_string())).finish()
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}
