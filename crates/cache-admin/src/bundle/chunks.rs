//! A stream in signed chunks, so that a reader needs little memory and passes on no unchecked byte.
//!
//! ```text
//! bundle = header chunk+                           ; the first chunk that is not full is the last
//! header = "JITKITBN" version:u16 key_id:[u8; 8] salt:[u8; 16]
//! chunk  = len:u32 data:[u8; len] signature        ; integers are little-endian
//! signature = [u8; 64], over data, header, and the chunk's index:u64   ; [u8; 32] in version 1
//! ```
//!
//! The index ties a chunk to its place, and the salt ties it to its bundle.

use std::io::{self, Cursor, Read, Write};

use jitkit_cache::{KeyId, Keyring, Signature};

use super::fields::{field, fill};
use crate::error::BundleError;

const MAGIC: &[u8] = b"JITKITBN";
const VERSION: u16 = 2;
const PURPOSE: &str = "jitkit bundle signature";
const FULL_LEN: usize = 256 << 10;

/// Signs or checks each chunk in turn.
struct Signatures {
    keyring: Keyring,
    key: KeyId,
    header: Vec<u8>,
    /// How many bytes of a signature are stored. The rest are zeros.
    len: usize,
    index: u64,
}

impl Signatures {
    fn new(keyring: &Keyring, version: u16, key: KeyId, salt: [u8; 16]) -> Self {
        let header = [MAGIC, &version.to_le_bytes(), &key.0, &salt].concat();
        let len = if version == 1 { 32 } else { 64 };
        Self { keyring: keyring.clone(), key, header, len, index: 0 }
    }

    fn sign_next(&mut self, data: &[u8]) -> [u8; 64] {
        let signature =
            self.keyring.sign(PURPOSE, &[data, &self.header, &self.index.to_le_bytes()]);
        self.index += 1;
        signature.expect("the keyring has a signer").bytes
    }

    fn check_next(&mut self, data: &[u8], bytes: [u8; 64]) -> bool {
        let parts = [data, &self.header, &self.index.to_le_bytes()];
        let verdict = self.keyring.verify(PURPOSE, &parts, &Signature { key: self.key, bytes });
        self.index += 1;
        verdict.is_ok()
    }

    /// Where the next chunk starts in the file.
    fn offset(&self) -> u64 {
        self.header.len() as u64 + self.index * (4 + FULL_LEN + self.len) as u64
    }
}

pub(super) struct Signer<W> {
    file: W,
    signatures: Signatures,
    /// Never full between calls.
    data: Vec<u8>,
}

impl<W: Write> Signer<W> {
    pub(super) fn new(mut file: W, keyring: &Keyring, signer: KeyId) -> io::Result<Self> {
        let mut salt = [0; 16];
        getrandom::fill(&mut salt).map_err(|cause| io::Error::other(cause.to_string()))?;
        let signatures = Signatures::new(keyring, VERSION, signer, salt);
        file.write_all(&signatures.header)?;
        Ok(Self { file, signatures, data: Vec::with_capacity(FULL_LEN) })
    }

    /// Returns the length of the stream.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        let len = self.signatures.offset() + (4 + self.data.len() + self.signatures.len) as u64;
        self.write_chunk()?;
        self.file.flush().map(|()| len)
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        self.file.write_all(&(self.data.len() as u32).to_le_bytes())?;
        self.file.write_all(&self.data)?;
        self.file.write_all(&self.signatures.sign_next(&self.data))?;
        self.data.clear();
        Ok(())
    }
}

impl<W: Write> Write for Signer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(FULL_LEN - self.data.len());
        self.data.extend(&bytes[..taken]);
        if self.data.len() == FULL_LEN {
            self.write_chunk()?;
        }
        Ok(taken)
    }

    /// A partial chunk stays buffered, since a short chunk marks the end of the stream.
    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub(super) struct Checker<R> {
    file: R,
    signatures: Signatures,
    checked: Cursor<Vec<u8>>,
    is_last: bool,
}

impl<R: Read> Checker<R> {
    pub(super) fn new(mut file: R, keyring: &Keyring) -> io::Result<Self> {
        let magic: [u8; MAGIC.len()] = field(&mut file, BundleError::NotABundle)?;
        if magic != MAGIC {
            return Err(BundleError::NotABundle.into());
        }
        let version = u16::from_le_bytes(field(&mut file, BundleError::CutOff)?);
        if !(1..=VERSION).contains(&version) {
            return Err(BundleError::OtherVersion(version).into());
        }
        let key = KeyId(field(&mut file, BundleError::CutOff)?);
        let salt = field(&mut file, BundleError::CutOff)?;
        if !keyring.ids().any(|accepted| accepted == key) {
            return Err(BundleError::ForeignKey(key).into());
        }
        let signatures = Signatures::new(keyring, version, key, salt);
        Ok(Self { file, signatures, checked: Cursor::default(), is_last: false })
    }

    fn read_chunk(&mut self) -> io::Result<Vec<u8>> {
        let altered = BundleError::Altered(self.signatures.offset());
        let len = u32::from_le_bytes(field(&mut self.file, BundleError::CutOff)?) as usize;
        if len > FULL_LEN {
            return Err(altered.into());
        }
        let mut data = vec![0; len];
        fill(&mut self.file, &mut data, BundleError::CutOff)?;
        let mut signature = [0; 64];
        fill(&mut self.file, &mut signature[..self.signatures.len], BundleError::CutOff)?;
        if !self.signatures.check_next(&data, signature) {
            return Err(altered.into());
        }
        if len < FULL_LEN && self.file.read(&mut [0])? > 0 {
            return Err(BundleError::Extended.into());
        }
        self.is_last = len < FULL_LEN;
        Ok(data)
    }
}

impl<R: Read> Read for Checker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.checked.position() == self.checked.get_ref().len() as u64 && !self.is_last {
            self.checked = Cursor::new(self.read_chunk()?);
        }
        self.checked.read(buffer)
    }
}
