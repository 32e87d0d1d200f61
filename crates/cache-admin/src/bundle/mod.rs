//! The content of a bundle: records in one zstd frame, which travels in [signed chunks](chunks).
//!
//! ```text
//! content = item* 0:u8
//! item    = address_len:u8 address record_len:u64 record     ; the address is the text UNIT/KEY
//! ```

mod chunks;
mod fields;

use std::io::{self, BufReader, Read, Take, Write};

use jitkit_cache::{Address, Key, KeyId, Keyring, MAX_RECORD_LEN, UnitId};

use self::chunks::{Checker, Signer};
use self::fields::{field, fill};
use crate::error::BundleError;

/// The most that a reader must remember of what it has decompressed: 8 MiB.
const MAX_WINDOW_LOG: u32 = 23;

pub(crate) struct Writer<W: Write>(zstd::Encoder<'static, Signer<W>>);

impl<W: Write> Writer<W> {
    pub(crate) fn new(file: W, keyring: &Keyring, signer: KeyId) -> io::Result<Self> {
        zstd::Encoder::new(Signer::new(file, keyring, signer)?, zstd::DEFAULT_COMPRESSION_LEVEL)
            .map(Self)
    }

    pub(crate) fn add(
        &mut self,
        address: Address<'_>,
        len: u64,
        record: impl Read,
    ) -> io::Result<()> {
        let address = address.to_string();
        let address_len = u8::try_from(address.len()).expect("an address has at most 122 bytes");
        self.0.write_all(&[&[address_len], address.as_bytes(), &len.to_le_bytes()].concat())?;
        match io::copy(&mut record.take(len), &mut self.0)? == len {
            true => Ok(()),
            false => Err(io::Error::other(format!("{address} was truncated while it was read"))),
        }
    }

    /// Returns the length of the bundle.
    pub(crate) fn finish(mut self) -> io::Result<u64> {
        self.0.write_all(&[0])?;
        self.0.finish()?.finish()
    }
}

pub(crate) struct Reader<R: Read> {
    /// Limited to the rest of the current record.
    content: Take<zstd::Decoder<'static, BufReader<Checker<R>>>>,
    expanded: u64,
    limit: u64,
}

impl<R: Read> Reader<R> {
    /// Refuses to expand past `limit` bytes.
    pub(crate) fn new(file: R, keyring: &Keyring, limit: u64) -> io::Result<Self> {
        let mut decoder = zstd::Decoder::new(Checker::new(file, keyring)?)?;
        decoder.window_log_max(MAX_WINDOW_LOG)?;
        Ok(Self { content: decoder.take(0), expanded: 0, limit })
    }

    /// Moves to the next record, which `self` then reads as. `None` means that the whole bundle,
    /// to its last byte, was in order.
    pub(crate) fn next_record(&mut self) -> io::Result<Option<(UnitId, Key)>> {
        io::copy(&mut self.content, &mut io::sink())?;
        let content = self.content.get_mut();
        let [address_len] = field(content, BundleError::Malformed)?;
        if address_len == 0 {
            return if content.read(&mut [0])? == 0 {
                Ok(None)
            } else {
                Err(BundleError::Malformed.into())
            };
        }
        let mut address = vec![0; address_len.into()];
        fill(content, &mut address, BundleError::Malformed)?;
        let len = u64::from_le_bytes(field(content, BundleError::Malformed)?);
        let address = str::from_utf8(&address)
            .ok()
            .and_then(Address::parse)
            .filter(|_| len <= MAX_RECORD_LEN)
            .ok_or(BundleError::Malformed)?;

        self.expanded = self.expanded.saturating_add(1 + u64::from(address_len) + 8 + len);
        if self.expanded > self.limit {
            return Err(BundleError::TooLarge(self.limit).into());
        }
        self.content.set_limit(len);
        Ok(Some(address))
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer)
    }
}
