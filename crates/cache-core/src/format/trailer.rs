//! The fixed-size end of a record.
//!
//! ```text
//! record   = payload metadata trailer
//! metadata = head:map body:map                               ; MessagePack
//! trailer  = payload_len:u64 metadata_len:u32 kind:u16       ; integers are little-endian
//!            signature_algorithm:u16 signature:[u8; 64]      ; all zero when unsigned
//!            checksum:u128                                   ; xxh3-128 of every byte before it
//!            version:u16 "JITKIT"                            ; every version will end like this
//! ```
//!
//! It is a trailer, not a header, so that the payload starts at offset 0 and a runtime can map the
//! file as it is.

use twox_hash::XxHash3_128;

use super::{FORMAT_VERSION, Kind, MAX_METADATA_LEN, MAX_RECORD_LEN, Unreadable};

pub(super) const LEN: usize = 104;
/// The bytes at the very end that the checksum leaves out: itself, the version and the magic.
pub(super) const UNSUMMED_LEN: usize = 24;
pub(super) const SIGNATURE_LEN: usize = 64;
pub(super) const SIGNATURE_FROM_END: usize = SIGNATURE_LEN + UNSUMMED_LEN;
pub(super) const MAGIC: &[u8; 6] = b"JITKIT";

pub(super) struct Trailer {
    pub(super) payload_len: usize,
    pub(super) kind: Kind,
    pub(super) checksum: u128,
}

impl Trailer {
    /// Completes `record`, which holds a payload of `payload_len` bytes and then its metadata.
    pub(super) fn append(record: &mut Vec<u8>, payload_len: usize, kind: Kind) {
        let metadata_len = record.len() - payload_len;
        record.extend((payload_len as u64).to_le_bytes());
        record.extend((metadata_len as u32).to_le_bytes());
        record.extend((kind as u16).to_le_bytes());
        record.extend([0; 2 + SIGNATURE_LEN]);
        record.extend(XxHash3_128::oneshot(record).to_le_bytes());
        record.extend(FORMAT_VERSION.to_le_bytes());
        record.extend(MAGIC);
    }

    /// Checks the whole `record` against this, its trailer.
    pub(super) fn check(&self, record: &[u8]) -> Result<(), Unreadable> {
        self.check_sum(XxHash3_128::oneshot(&record[..record.len() - UNSUMMED_LEN]))
    }

    pub(super) fn check_sum(&self, found: u128) -> Result<(), Unreadable> {
        match found == self.checksum {
            true => Ok(()),
            false => Err(Unreadable::Damaged("its checksum does not match".into())),
        }
    }

    /// Reads the trailer from `tail`, the last bytes of a record of `record_len` bytes.
    pub(super) fn parse(tail: &[u8], record_len: u64) -> Result<Self, Unreadable> {
        let damaged = |why: &str| Unreadable::Damaged(why.into());
        let unmarked = || damaged("it is cut off, or not a cache entry");

        if record_len > MAX_RECORD_LEN {
            return Err(damaged("it is too large"));
        }
        let marked = tail.strip_suffix(MAGIC).ok_or_else(unmarked)?;
        let version = u16::from_le_bytes(*marked.last_chunk().ok_or_else(unmarked)?);
        if version != FORMAT_VERSION {
            return Err(Unreadable::OtherFormat(version));
        }

        let trailer: &[u8; LEN] = tail.last_chunk().ok_or_else(unmarked)?;
        let payload_len = u64::from_le_bytes(field(trailer, 0));
        let metadata_len = u32::from_le_bytes(field(trailer, 8));
        let stated_len = payload_len.checked_add(u64::from(metadata_len) + LEN as u64);
        if stated_len != Some(record_len) || metadata_len as usize > MAX_METADATA_LEN {
            return Err(damaged("its length is not what its trailer states"));
        }
        Ok(Self {
            payload_len: payload_len.try_into().map_err(|_| damaged("it exceeds memory"))?,
            kind: match u16::from_le_bytes(field(trailer, 12)) {
                kind if kind == Kind::Entry as u16 => Kind::Entry,
                kind if kind == Kind::Manifest as u16 => Kind::Manifest,
                _ => return Err(damaged("its kind is unknown")),
            },
            checksum: u128::from_le_bytes(field(trailer, LEN - UNSUMMED_LEN)),
        })
    }
}

fn field<const N: usize>(trailer: &[u8; LEN], offset: usize) -> [u8; N] {
    std::array::from_fn(|i| trailer[offset + i])
}
