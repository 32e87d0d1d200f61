//! A record as it goes to a remote: compressed, and then signed.
//!
//! ```text
//! parcel = body record_len:u64 compression:u8 key_id:[u8; 8] signature:[u8; 64] 2:u16 "JITKIT"
//! ```
//!
//! The signature is over all that precedes the key's id, and the record's own key.

use super::trailer::MAGIC;
use super::{MAX_RECORD_LEN, Unreadable};
use crate::{Key, KeyId, Keyring, Signature};

pub(super) const VERSION: u16 = 2;
const PURPOSE: &str = "jitkit parcel signature";

const STORED: u8 = 0;
/// One block of LZ4, which is pure Rust and unpacks faster than any network delivers.
const LZ4: u8 = 1;
/// LZ4's best ratio: a match costs at least one byte for each 255 bytes of output.
const MAX_RATIO: u64 = 255;

/// From the key's id to the end.
const UNSIGNED_LEN: usize = 8 + 64 + 2 + MAGIC.len();

/// `None` if `keyring` cannot sign.
pub(crate) fn pack(record: &[u8], key: &Key, keyring: &Keyring) -> Option<Vec<u8>> {
    let (mut parcel, mut compression) = (lz4_flex::block::compress(record), LZ4);
    if parcel.len() >= record.len() {
        parcel.clear();
        parcel.extend(record);
        compression = STORED;
    }
    parcel.reserve_exact(9 + UNSIGNED_LEN);
    parcel.extend((record.len() as u64).to_le_bytes());
    parcel.push(compression);
    let signature = keyring.sign(PURPOSE, &[&parcel, key.as_bytes()])?;
    parcel.extend([&signature.key.0[..], &signature.bytes, &VERSION.to_le_bytes(), MAGIC].concat());
    Some(parcel)
}

pub(super) fn is_parcel(bytes: &[u8]) -> bool {
    bytes.strip_suffix(MAGIC).is_some_and(|rest| rest.ends_with(&VERSION.to_le_bytes()))
}

/// The record inside. With a `keyring`, nothing else is looked at before the signature has passed.
pub(super) fn unpack(
    parcel: &[u8],
    key: &Key,
    keyring: Option<&Keyring>,
) -> Result<Vec<u8>, Unreadable> {
    let damaged = |why: &str| Unreadable::Damaged(why.into());
    let cut_off = || damaged("it is cut off");

    let (signed, rest) = parcel.split_last_chunk::<UNSIGNED_LEN>().ok_or_else(cut_off)?;
    if let Some(keyring) = keyring {
        let signature = Signature {
            key: KeyId(std::array::from_fn(|i| rest[i])),
            bytes: std::array::from_fn(|i| rest[8 + i]),
        };
        keyring.verify(PURPOSE, &[signed, key.as_bytes()], &signature)?;
    }
    let (&compression, rest) = signed.split_last().ok_or_else(cut_off)?;
    let (body, len) = rest.split_last_chunk().ok_or_else(cut_off)?;
    let len = u64::from_le_bytes(*len);
    if len > MAX_RECORD_LEN {
        return Err(damaged("it unpacks to more than the limit of 4 GiB"));
    }
    let misstated = || damaged("it does not unpack to the length that it states");
    match compression {
        STORED if len == body.len() as u64 => Ok(body.into()),
        LZ4 if len <= MAX_RATIO * body.len() as u64 => {
            let mut record = zeroed(len).ok_or_else(|| damaged("it exceeds the free memory"))?;
            let written = lz4_flex::block::decompress_into(body, &mut record);
            (written.ok() == Some(record.len())).then_some(record).ok_or_else(misstated)
        }
        STORED | LZ4 => Err(misstated()),
        _ => Err(damaged("its compression is unknown")),
    }
}

fn zeroed(len: u64) -> Option<Vec<u8>> {
    let (mut bytes, len) = (Vec::new(), len.try_into().ok()?);
    bytes.try_reserve_exact(len).ok()?;
    bytes.resize(len, 0);
    Some(bytes)
}
