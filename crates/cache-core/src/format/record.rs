//! Building a record from a payload, and checking a stored record before it is used.

use std::ops::Range;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::trailer::{self, Trailer};
use super::{Blob, Head, MAX_METADATA_LEN, MAX_RECORD_LEN, Payload, parcel, signature};
use crate::{Error, ErrorKind, Forgery, Key, Keyring};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Entry = 1,
    Manifest = 2,
}

/// Why stored bytes are of no use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("{0}")]
    Damaged(String),
    #[error("it has format version {0}")]
    OtherFormat(u16),
    /// It needs a signature, and has no valid one.
    #[error("{0}")]
    Unsigned(String),
}

impl From<Forgery> for Unreadable {
    fn from(forgery: Forgery) -> Self {
        Self::Unsigned(forgery.to_string())
    }
}

/// Turns a payload into a whole record.
pub(crate) fn seal(
    kind: Kind,
    payload: Vec<u8>,
    head: &Head,
    body: &impl Serialize,
) -> Result<Vec<u8>, Error> {
    let too_large = |why: &dyn std::fmt::Display| Error::new(ErrorKind::TooLarge, why);
    let mut metadata = Vec::with_capacity(1024);
    rmp_serde::encode::write_named(&mut metadata, head)
        .and_then(|()| rmp_serde::encode::write_named(&mut metadata, body))
        .map_err(|cause| too_large(&cause))?;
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
    /// Tells this record from another under the same key.
    pub(crate) checksum: u128,
    blob: Blob,
    payload_len: usize,
    body: Range<usize>,
}

impl Record {
    /// With a `keyring`, nothing but the trailer is looked at before the signature has passed.
    pub(crate) fn check(
        mut blob: Blob,
        key: &Key,
        mut keyring: Option<&Keyring>,
    ) -> Result<Self, Unreadable> {
        if parcel::is_parcel(&blob) {
            blob = parcel::unpack(&blob, key, keyring.take())?.into();
        }
        let found = Trailer::parse(&blob, blob.len() as u64)?;
        if let Some(keyring) = keyring {
            signature::verify(&blob, key, keyring)?;
            // Whoever could have forged the file could also change it after this check.
            blob.file = None;
        }
        found.check(&blob)?;
        let Trailer { payload_len, kind, checksum } = found;
        let end = blob.len() - trailer::LEN;
        let mut metadata = &blob[payload_len..end];
        let head = decode_head(&mut metadata, key)?;
        let (compile_time, body) =
            (Duration::from_nanos(head.compile_nanos), end - metadata.len()..end);
        Ok(Self { kind, compile_time, checksum, blob, payload_len, body })
    }

    /// The fields of the metadata's body that `T` names.
    pub(crate) fn body<T: DeserializeOwned>(&self) -> Result<T, Unreadable> {
        decode(&mut &self.blob[self.body.clone()])
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.blob
    }

    pub(crate) fn into_payload(self) -> Payload {
        Payload { blob: self.blob, len: self.payload_len }
    }
}

/// Takes the head, which must name `key`, off the front of `metadata`.
pub(super) fn decode_head(metadata: &mut &[u8], key: &Key) -> Result<Head, Unreadable> {
    let head: Head = decode(metadata)?;
    match head.key == *key {
        true => Ok(head),
        false => Err(Unreadable::Damaged("it belongs under another key".into())),
    }
}

/// Takes one value off the front of `metadata`.
pub(super) fn decode<T: DeserializeOwned>(metadata: &mut &[u8]) -> Result<T, Unreadable> {
    let mut deserializer = rmp_serde::Deserializer::new(metadata);
    deserializer.set_max_depth(16);
    T::deserialize(&mut deserializer)
        .map_err(|cause| Unreadable::Damaged(format!("its metadata is malformed: {cause}")))
}
