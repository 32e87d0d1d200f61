//! Stored bytes, before and after their check.

use std::fmt;
use std::fs::File;
use std::ops::Deref;

use super::Unreadable;
use super::trailer::Trailer;
use crate::{Error, ErrorKind};

/// The bytes of a record as a [`Backend`](crate::Backend) found them: not checked yet.
pub struct Blob {
    bytes: Bytes,
    pub(super) file: Option<File>,
}

enum Bytes {
    Owned(Vec<u8>),
    Borrowed(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl Blob {
    /// The bytes that `owner` holds, such as a mapping or a shared buffer. They must not change.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { bytes: Bytes::Borrowed(Box::new(owner)), file: None }
    }

    /// Attaches the open file that the bytes came from.
    #[must_use]
    pub fn with_file(self, file: File) -> Self {
        Self { file: Some(file), ..self }
    }

    /// Tells from its last 128 bytes or more whether an object of `len` bytes can be a record, so
    /// that a backend need not fetch a huge file that is not ours.
    pub fn check_tail(tail: &[u8], len: u64) -> Result<(), Error> {
        match Trailer::parse(tail, len) {
            Err(Unreadable::Damaged(why)) => Err(Error::new(ErrorKind::Damaged, why)),
            _ => Ok(()),
        }
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: Bytes::Owned(bytes), file: None }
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

/// The bytes that a compile once saved, checked and ready to use.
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
