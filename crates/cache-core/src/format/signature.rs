//! Signing a record, and checking that before anything else.
//!
//! ```text
//! signature = mac:[u8; 32] key_id:[u8; 8] zeros              ; algorithm 1
//! mac       = keyed BLAKE3 of every byte before the signature, the record's key, and version:u16
//! ```

use super::trailer::{self, SIGNATURE_FROM_END, SIGNATURE_LEN};
use super::{FORMAT_VERSION, Unreadable};
use crate::{Key, KeyId, Keyring};

const UNSIGNED: u16 = 0;
const KEYED_BLAKE3: u16 = 1;
const PURPOSE: &str = "jitkit record signature";

/// Signs a record that has been sealed, or checked, under `key`.
pub(crate) fn sign(record: &mut [u8], key: &Key, keyring: &Keyring) {
    let (start, signer) = (record.len() - SIGNATURE_FROM_END, keyring.signer());
    record[start - 2..start].copy_from_slice(&KEYED_BLAKE3.to_le_bytes());
    let mac = mac(&record[..start], key, keyring, signer).expect("a keyring has its signer");
    let signature = &mut record[start..][..SIGNATURE_LEN];
    signature[..32].copy_from_slice(mac.as_bytes());
    signature[32..40].copy_from_slice(&signer.0);
    trailer::renew_checksum(record);
}

/// Checks the signature of a record whose trailer has been parsed.
pub(super) fn verify(record: &[u8], key: &Key, keyring: &Keyring) -> Result<(), Unreadable> {
    let refuse = |why: String| Err(Unreadable::Unsigned(why));
    let (signed, rest) = record.split_at(record.len() - SIGNATURE_FROM_END);
    match u16::from_le_bytes([signed[signed.len() - 2], signed[signed.len() - 1]]) {
        KEYED_BLAKE3 => {}
        UNSIGNED => return refuse("it has no signature".into()),
        other => return refuse(format!("its signature has the unknown algorithm {other}")),
    }
    let id = KeyId(std::array::from_fn(|i| rest[32 + i]));
    let is_padded = rest[40..SIGNATURE_LEN].iter().all(|&byte| byte == 0);
    match mac(signed, key, keyring, id) {
        None => refuse(format!("it was signed by the key {id}, which is not in the key file")),
        // A `Hash` compares in constant time.
        Some(mac) if mac == rest[..32] && is_padded => Ok(()),
        Some(_) => refuse("its signature does not match: it was altered or moved".into()),
    }
}

fn mac(signed: &[u8], key: &Key, keyring: &Keyring, id: KeyId) -> Option<blake3::Hash> {
    // The content comes first, since BLAKE3 is fastest on input that starts a chunk.
    let secret = keyring.derive(id, PURPOSE)?;
    let mut hasher = blake3::Hasher::new_keyed(&secret);
    hasher.update(signed).update(key.as_bytes()).update(&FORMAT_VERSION.to_le_bytes());
    Some(hasher.finalize())
}
