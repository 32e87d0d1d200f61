//! Sealing a record, and checking one before any of it is believed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::trailer::{self, Trailer};
use super::{Blob, MAX_METADATA_LEN, MAX_RECORD_LEN, Payload};
use crate::{Error, ErrorKind, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Entry = 1,
    Manifest = 2,
}

/// Why stored bytes are of no use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Damaged(String),
    OtherFormat(u16),
}

/// Turns a payload into a whole record.
pub(crate) fn seal(
    kind: Kind,
    payload: Vec<u8>,
    metadata: &impl Serialize,
) -> Result<Vec<u8>, Error> {
    let too_large = |why: &dyn std::fmt::Display| Error::new(ErrorKind::TooLarge, why);
    let metadata = rmp_serde::to_vec_named(metadata).map_err(|cause| too_large(&cause))?;
    if metadata.len() > MAX_METADATA_LEN {
        return Err(too_large(&"its inputs and dependencies exceed the limit of 16 MiB"));
    }
    let (payload_len, tail_len) = (payload.len(), metadata.len() + trailer::LEN);
    if payload_len as u64 + tail_len as u64 > MAX_RECORD_LEN {
        return Err(too_large(&"it exceeds the limit of 4 GiB"));
    }
    let mut record = payload;
    record.reserve_exact(tail_len);
    record.extend(metadata);
    Trailer::append(&mut record, payload_len, kind);
    Ok(record)
}

/// A record that is whole, and is the one that was asked for.
pub(crate) struct Record {
    pub(crate) kind: Kind,
    pub(crate) compile_time: Duration,
    blob: Blob,
    payload_len: usize,
}

/// The part of the metadata that every read needs.
#[derive(Deserialize)]
struct Head {
    key: Key,
    #[serde(default)]
    compile_nanos: u64,
}

impl Record {
    pub(crate) fn check(blob: Blob, key: &Key) -> Result<Self, Unreadable> {
        let Trailer { payload_len, kind, checksum } = Trailer::parse(&blob, blob.len() as u64)?;
        if blob.checksum() != checksum {
            return Err(Unreadable::Damaged("its checksum does not match".into()));
        }
        let record = Self { kind, compile_time: Duration::ZERO, blob, payload_len };
        let head: Head = record.metadata()?;
        if head.key != *key {
            return Err(Unreadable::Damaged("it belongs under another key".into()));
        }
        Ok(Self { compile_time: Duration::from_nanos(head.compile_nanos), ..record })
    }

    /// The fields of the metadata that `T` names.
    pub(crate) fn metadata<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Unreadable> {
        let metadata = &self.blob[self.payload_len..self.blob.len() - trailer::LEN];
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(metadata);
        deserializer.set_max_depth(16);
        T::deserialize(&mut deserializer)
            .map_err(|cause| Unreadable::Damaged(format!("its metadata is malformed: {cause}")))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.blob
    }

    pub(crate) fn into_payload(self) -> Payload {
        Payload { blob: self.blob, len: self.payload_len }
    }
}
