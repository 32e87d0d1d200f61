//! A stream in signed chunks, so that a reader needs little memory and passes on no unchecked byte.
//!
//! ```text
//! bundle = header chunk+                           ; the first chunk that is not full is the last
//! header = "JITKITBN" version:u16 key_id:[u8; 8] salt:[u8; 16]
//! chunk  = len:u32 data:[u8; len] mac:[u8; 32]     ; integers are little-endian
//! mac    = keyed BLAKE3 of data, header, and the chunk's index:u64
//! ```
//!
//! The index ties a chunk to its place, and the salt ties it to its bundle.

use std::io::{self, Cursor, ErrorKind, Read, Write};

use jitkit_cache::{KeyId, Keyring};

use crate::error::BundleError;

const MAGIC: &[u8] = b"JITKITBN";
const VERSION: u16 = 1;
const PURPOSE: &str = "jitkit bundle signature";
const FULL_LEN: usize = 256 << 10;

/// Gives the signature of each chunk in turn.
struct Macs {
    secret: [u8; 32],
    header: Vec<u8>,
    index: u64,
}

impl Macs {
    fn new(keyring: &Keyring, id: KeyId, salt: [u8; 16]) -> Result<Self, BundleError> {
        let secret = keyring.derive(id, PURPOSE).ok_or(BundleError::ForeignKey(id))?;
        let header = [MAGIC, &VERSION.to_le_bytes(), &id.0, &salt].concat();
        Ok(Self { secret, header, index: 0 })
    }

    fn of_next(&mut self, data: &[u8]) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new_keyed(&self.secret);
        hasher.update(data).update(&self.header).update(&self.index.to_le_bytes());
        self.index += 1;
        hasher.finalize()
    }

    /// Where the next chunk starts in the file.
    fn offset(&self) -> u64 {
        self.header.len() as u64 + self.index * (4 + FULL_LEN + blake3::OUT_LEN) as u64
    }
}

pub(super) struct Signer<W> {
    file: W,
    macs: Macs,
    /// Never full between calls.
    data: Vec<u8>,
}

impl<W: Write> Signer<W> {
    pub(super) fn new(mut file: W, keyring: &Keyring) -> io::Result<Self> {
        let mut salt = [0; 16];
        getrandom::fill(&mut salt).map_err(|cause| io::Error::other(cause.to_string()))?;
        let macs = Macs::new(keyring, keyring.signer(), salt)?;
        file.write_all(&macs.header)?;
        Ok(Self { file, macs, data: Vec::with_capacity(FULL_LEN) })
    }

    /// Returns the length of the stream.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        let len = self.macs.offset() + (4 + self.data.len() + blake3::OUT_LEN) as u64;
        self.write_chunk()?;
        self.file.flush().map(|()| len)
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        self.file.write_all(&(self.data.len() as u32).to_le_bytes())?;
        self.file.write_all(&self.data)?;
        self.file.write_all(self.macs.of_next(&self.data).as_bytes())?;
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

    /// A partial chunk stays, since to write one is to end the stream.
    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub(super) struct Checker<R> {
    file: R,
    macs: Macs,
    checked: Cursor<Vec<u8>>,
    is_last: bool,
}

impl<R: Read> Checker<R> {
    pub(super) fn new(mut file: R, keyring: &Keyring) -> io::Result<Self> {
        let mut magic = [0; MAGIC.len()];
        fill(&mut file, &mut magic, BundleError::NotABundle)?;
        if magic != MAGIC {
            return Err(BundleError::NotABundle.into());
        }
        let version = u16::from_le_bytes(field(&mut file)?);
        if version != VERSION {
            return Err(BundleError::OtherVersion(version).into());
        }
        let macs = Macs::new(keyring, KeyId(field(&mut file)?), field(&mut file)?)?;
        Ok(Self { file, macs, checked: Cursor::default(), is_last: false })
    }

    fn read_chunk(&mut self) -> io::Result<Vec<u8>> {
        let altered = BundleError::Altered(self.macs.offset());
        let len = u32::from_le_bytes(field(&mut self.file)?) as usize;
        if len > FULL_LEN {
            return Err(altered.into());
        }
        let mut data = vec![0; len];
        fill(&mut self.file, &mut data, BundleError::CutOff)?;
        // A `Hash` compares in constant time.
        if self.macs.of_next(&data) != field::<32>(&mut self.file)? {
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

fn field<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut field = [0; N];
    fill(file, &mut field, BundleError::CutOff).map(|()| field)
}

/// `read_exact`, with a better word for an early end.
pub(super) fn fill(
    reader: &mut impl Read,
    buffer: &mut [u8],
    if_short: BundleError,
) -> io::Result<()> {
    reader.read_exact(buffer).map_err(|cause| match cause.kind() {
        ErrorKind::UnexpectedEof => if_short.into(),
        _ => cause,
    })
}
