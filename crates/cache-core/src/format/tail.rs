//! Reading a record's metadata from its last bytes alone. No checksum covers such a read, so its
//! result may only be used to explain a miss.

use serde::de::DeserializeOwned;

use super::record::{decode, decode_head};
use super::trailer::{self, Trailer};
use crate::Key;

/// The last bytes of a record.
pub(crate) struct Tail {
    pub(crate) bytes: Vec<u8>,
    pub(crate) record_len: u64,
}

impl Tail {
    /// How long a tail must be to hold all the metadata, if this is the end of a record.
    pub(crate) fn needed_len(&self) -> Option<usize> {
        let trailer = Trailer::parse(&self.bytes, self.record_len).ok()?;
        (self.record_len - trailer.payload_len as u64).try_into().ok()
    }

    /// The fields of the metadata's body that `T` names.
    pub(crate) fn body<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let start = self.bytes.len().checked_sub(self.needed_len()?)?;
        let mut metadata = &self.bytes[start..self.bytes.len() - trailer::LEN];
        decode_head(&mut metadata, key).and_then(|_| decode(&mut metadata)).ok()
    }
}
