//! Checking a record that carries its signature in its own trailer. Remotes hold such records in
//! version 1 of the format; what is written now is a [parcel](super::parcel).
//!
//! ```text
//! signature = mac:[u8; 32] key_id:[u8; 8] zeros              ; algorithm 1
//! mac       = keyed BLAKE3 of every byte before the signature, the record's key, and version:u16
//! ```

use super::trailer::{SIGNATURE_FROM_END, SIGNATURE_LEN};
use super::{FORMAT_VERSION, Unreadable};
use crate::{Forgery, Key, KeyId, Keyring, Signature};

const UNSIGNED: u16 = 0;
const KEYED_BLAKE3: u16 = 1;
const PURPOSE: &str = "jitkit record signature";

/// Checks the signature of a record whose trailer has been parsed.
pub(super) fn verify(record: &[u8], key: &Key, keyring: &Keyring) -> Result<(), Unreadable> {
    let refuse = |why: String| Err(Unreadable::Unsigned(why));
    let (signed, rest) = record.split_at(record.len() - SIGNATURE_FROM_END);
    match u16::from_le_bytes([signed[signed.len() - 2], signed[signed.len() - 1]]) {
        KEYED_BLAKE3 => {}
        UNSIGNED => return refuse("it has no signature".into()),
        other => return refuse(format!("its signature has the unknown algorithm {other}")),
    }
    if rest[40..SIGNATURE_LEN].iter().any(|&byte| byte != 0) {
        return Err(Forgery::Mismatch.into());
    }
    let signature = Signature {
        key: KeyId(std::array::from_fn(|i| rest[32 + i])),
        bytes: std::array::from_fn(|i| if i < 32 { rest[i] } else { 0 }),
    };
    let parts = [signed, key.as_bytes(), &FORMAT_VERSION.to_le_bytes()];
    Ok(keyring.verify(PURPOSE, &parts, &signature)?)
}
