//! Reading a record piece by piece, for one that need not fit in memory.

use std::io::{self, Read, Seek, SeekFrom};

use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use super::record::{decode, decode_head};
use super::trailer::{self, MAGIC, Trailer, UNSUMMED_LEN};
use super::{Head, Kind, MAX_RECORD_LEN, parcel};
use crate::Key;
use crate::inspect::Fault;

const PIECE_LEN: u64 = 256 << 10;

/// A record whose trailer has been read.
pub(crate) struct Stream<R> {
    reader: R,
    len: u64,
    trailer: Trailer,
}

impl<R: Read + Seek> Stream<R> {
    pub(crate) fn open(mut reader: R) -> Result<Self, Fault> {
        let (tail, len) = tail(&mut reader)?;
        Ok(Self { trailer: Trailer::parse(&tail, len)?, reader, len })
    }

    pub(crate) fn kind(&self) -> Kind {
        self.trailer.kind
    }

    fn payload_len(&self) -> u64 {
        self.trailer.payload_len as u64
    }

    pub(crate) fn check_sum(&mut self) -> Result<(), Fault> {
        let mut left = self.len - UNSUMMED_LEN as u64;
        let (mut hasher, mut buffer) = (XxHash3_128::new(), vec![0; left.min(PIECE_LEN) as usize]);
        self.reader.rewind()?;
        while left > 0 {
            let piece = &mut buffer[..left.min(PIECE_LEN) as usize];
            self.reader.read_exact(piece)?;
            hasher.write(piece);
            left -= piece.len() as u64;
        }
        Ok(self.trailer.check_sum(hasher.finish_128())?)
    }

    /// The head, which must name `key`, and the fields of the body that `T` names.
    pub(crate) fn metadata<T: DeserializeOwned>(&mut self, key: &Key) -> Result<(Head, T), Fault> {
        // Parsing the trailer has bounded this.
        let mut bytes = vec![0; (self.len - self.payload_len()) as usize - trailer::LEN];
        self.reader.seek(SeekFrom::Start(self.payload_len()))?;
        self.reader.read_exact(&mut bytes)?;
        let mut rest = bytes.as_slice();
        Ok((decode_head(&mut rest, key)?, decode(&mut rest)?))
    }
}

/// The record inside, if `reader` holds a parcel. It has to fit in memory.
pub(crate) fn unpacked(
    reader: &mut (impl Read + Seek),
    key: &Key,
) -> Result<Option<Vec<u8>>, Fault> {
    let (tail, len) = tail(reader)?;
    if !parcel::is_parcel(&tail) || len > MAX_RECORD_LEN {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    reader.rewind()?;
    reader.read_to_end(&mut bytes)?;
    Ok(Some(parcel::unpack(&bytes, key, None)?))
}

pub(crate) fn ends_in_magic(mut reader: impl Read + Seek) -> io::Result<bool> {
    Ok(tail(&mut reader)?.0.ends_with(MAGIC))
}

/// As much of a trailer as there is room for, and the length of the whole.
fn tail(reader: &mut (impl Read + Seek)) -> io::Result<(Vec<u8>, u64)> {
    let len = reader.seek(SeekFrom::End(0))?;
    let mut tail = vec![0; len.min(trailer::LEN as u64) as usize];
    reader.seek(SeekFrom::Start(len - tail.len() as u64))?;
    reader.read_exact(&mut tail)?;
    Ok((tail, len))
}
