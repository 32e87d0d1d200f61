//! Stored bytes, before and after their check.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Deref;

use twox_hash::XxHash3_128;

use super::MAX_RECORD_LEN;
use super::trailer::{self, Trailer};

/// Read and summed at a time: small enough to be still in the CPU's cache when it is summed.
const CHUNK_LEN: usize = 256 << 10;

/// Above this size the trailer is looked at first, so that a huge stray file costs one small read.
const PEEK_ABOVE: u64 = 64 << 20;

/// The bytes of a record as a [`Backend`](crate::Backend) found them: not checked yet.
pub struct Blob {
    bytes: Bytes,
    file: Option<File>,
    /// The checksum, where it was computed on the way in.
    checksum: Option<u128>,
}

enum Bytes {
    Owned(Vec<u8>),
    Borrowed(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl Blob {
    /// The bytes that `owner` holds, such as a mapping or a shared buffer. They must not change.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { bytes: Bytes::Borrowed(Box::new(owner)), file: None, checksum: None }
    }

    /// Reads a record of `len` bytes, from the start of `reader`.
    ///
    /// This beats reading into a vector, since a large record is summed as it arrives.
    ///
    /// # Errors
    ///
    /// The reader's own; or `InvalidData` or `UnexpectedEof`, for what cannot be a record.
    pub fn read(mut reader: impl Read + Seek, len: u64) -> io::Result<Self> {
        if len > PEEK_ABOVE {
            peek_at_trailer(&mut reader, len)?;
        }
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len)?;
        if len <= CHUNK_LEN {
            bytes.resize(len, 0);
            reader.read_exact(&mut bytes)?;
            return Ok(bytes.into());
        }

        let summed_len = len - trailer::UNSUMMED_LEN;
        let mut hasher = XxHash3_128::new();
        for start in (0..len).step_by(CHUNK_LEN) {
            let end = len.min(start + CHUNK_LEN);
            bytes.resize(end, 0);
            reader.read_exact(&mut bytes[start..])?;
            hasher.write(&bytes[start.min(summed_len)..end.min(summed_len)]);
        }
        Ok(Self { checksum: Some(hasher.finish_128()), ..bytes.into() })
    }

    /// Attaches the open file that the bytes came from.
    #[must_use]
    pub fn with_file(self, file: File) -> Self {
        Self { file: Some(file), ..self }
    }

    /// The checksum that a record with these bytes should state.
    pub(super) fn checksum(&self) -> u128 {
        let summed = &self[..self.len().saturating_sub(trailer::UNSUMMED_LEN)];
        self.checksum.unwrap_or_else(|| XxHash3_128::oneshot(summed))
    }
}

fn peek_at_trailer(reader: &mut (impl Read + Seek), len: u64) -> io::Result<()> {
    let invalid = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
    if len > MAX_RECORD_LEN {
        return Err(invalid("it is larger than any entry".into()));
    }
    let mut tail = [0; trailer::LEN];
    reader.seek(SeekFrom::Start(len - tail.len() as u64))?;
    reader.read_exact(&mut tail)?;
    match Trailer::parse(&tail, len) {
        Err(super::Unreadable::Damaged(why)) => Err(invalid(why)),
        _ => reader.rewind(),
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: Bytes::Owned(bytes), file: None, checksum: None }
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Owned(bytes) => bytes,
            Bytes::Borrowed(owner) => (**owner).as_ref(),
        }
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blob").field("len", &self.len()).field("file", &self.file).finish()
    }
}

/// What [`CacheImpl::reduce`](crate::CacheImpl::reduce) once returned, checked and ready to rebuild.
#[derive(Debug)]
pub struct Payload {
    pub(super) blob: Blob,
    pub(super) len: usize,
}

impl Payload {
    /// Takes the open file that was checked, where the backend keeps files.
    ///
    /// The payload starts at offset 0, and other bytes follow it. Map this handle, never the path:
    /// by now the path may name a file that nobody has checked.
    pub fn take_file(&mut self) -> Option<File> {
        self.blob.file.take()
    }

    /// The bytes, without a copy where the backend read them into memory.
    pub fn into_vec(self) -> Vec<u8> {
        match self.blob.bytes {
            Bytes::Owned(mut bytes) => {
                bytes.truncate(self.len);
                bytes
            }
            Bytes::Borrowed(_) => self.to_vec(),
        }
    }
}

impl Deref for Payload {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.blob[..self.len]
    }
}
