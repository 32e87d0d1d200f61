//! One key, of any of the three kinds. `docs/format.md` has the bytes.

use std::fmt;

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};

use crate::Fingerprint;

const SYMMETRIC: &str = "jitkit-key-1";
const SECRET: &str = "jitkit-secret-key";
const PUBLIC: &str = "jitkit-public-key";

/// The name of a key, which a secret key shares with its public half. It displays as 16
/// hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyId(pub [u8; 8]);

/// What [`Keyring::sign`](super::Keyring::sign) gives.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The key that made it.
    pub key: KeyId,
    /// An Ed25519 signature; or, of a symmetric key, 32 bytes and then zeros.
    pub bytes: [u8; 64],
}

#[derive(Clone)]
pub(super) struct Member {
    pub(super) id: KeyId,
    material: Material,
}

#[derive(Clone)]
enum Material {
    Symmetric([u8; 32]),
    Secret(SigningKey),
    Public(VerifyingKey),
}

impl Member {
    pub(super) fn symmetric(secret: [u8; 32]) -> Self {
        Self::new(Material::Symmetric(secret))
    }

    pub(super) fn secret(seed: [u8; 32]) -> Self {
        Self::new(Material::Secret(SigningKey::from_bytes(&seed)))
    }

    fn new(material: Material) -> Self {
        let of_public =
            |key: &VerifyingKey| blake3::derive_key("jitkit public key id", key.as_bytes());
        let hash = match &material {
            Material::Symmetric(secret) => blake3::derive_key("jitkit key id", secret),
            Material::Secret(key) => of_public(&key.verifying_key()),
            Material::Public(key) => of_public(key),
        };
        Self { id: KeyId(std::array::from_fn(|i| hash[i])), material }
    }

    pub(super) fn parse(word: &str) -> Option<Self> {
        let (kind, digits) = word.split_once(':')?;
        let bytes = *Fingerprint::from_hex(digits)?.as_bytes();
        match kind {
            SYMMETRIC => Some(Self::symmetric(bytes)),
            SECRET => Some(Self::secret(bytes)),
            PUBLIC => VerifyingKey::from_bytes(&bytes).ok().map(Material::Public).map(Self::new),
            _ => None,
        }
    }

    pub(super) fn to_text(&self) -> String {
        let (kind, bytes) = match &self.material {
            Material::Symmetric(secret) => (SYMMETRIC, *secret),
            Material::Secret(key) => (SECRET, key.to_bytes()),
            Material::Public(key) => (PUBLIC, key.to_bytes()),
        };
        format!("{kind}:{}", Fingerprint::from_bytes(bytes))
    }

    pub(super) fn public(&self) -> Option<Self> {
        match &self.material {
            Material::Symmetric(_) => None,
            Material::Secret(key) => Some(Self::new(Material::Public(key.verifying_key()))),
            Material::Public(_) => Some(self.clone()),
        }
    }

    pub(super) fn can_sign(&self) -> bool {
        !matches!(self.material, Material::Public(_))
    }

    pub(super) fn sign(&self, purpose: &str, parts: &[&[u8]]) -> Option<Signature> {
        let bytes = match &self.material {
            Material::Symmetric(secret) => {
                let mac = mac(secret, purpose, parts);
                std::array::from_fn(|i| mac.as_bytes().get(i).copied().unwrap_or(0))
            }
            Material::Secret(key) => key.sign(digest(purpose, parts).as_bytes()).to_bytes(),
            Material::Public(_) => return None,
        };
        Some(Signature { key: self.id, bytes })
    }

    pub(super) fn has_signed(&self, purpose: &str, parts: &[&[u8]], bytes: &[u8; 64]) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(bytes);
        match &self.material {
            // A `Hash` compares in constant time.
            Material::Symmetric(secret) => {
                mac(secret, purpose, parts) == bytes[..32] && bytes[32..] == [0; 32]
            }
            Material::Secret(key) => {
                key.verify_strict(digest(purpose, parts).as_bytes(), &signature).is_ok()
            }
            Material::Public(key) => {
                key.verify_strict(digest(purpose, parts).as_bytes(), &signature).is_ok()
            }
        }
    }
}

fn mac(secret: &[u8; 32], purpose: &str, parts: &[&[u8]]) -> blake3::Hash {
    hash(blake3::Hasher::new_keyed(&blake3::derive_key(purpose, secret)), parts)
}

/// What Ed25519 signs. Given the bytes themselves, it would read them twice with the slower SHA-512.
fn digest(purpose: &str, parts: &[&[u8]]) -> blake3::Hash {
    hash(blake3::Hasher::new_derive_key(purpose), parts)
}

fn hash(mut hasher: blake3::Hasher, parts: &[&[u8]]) -> blake3::Hash {
    parts.iter().fold(&mut hasher, |hasher, part| hasher.update(part)).finalize()
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}
