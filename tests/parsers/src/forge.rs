//! Wraps any bytes in valid lengths, checksums and signatures, so that they reach the parser behind.
//!
//! It follows `docs/format.md`, and shares no code with the real writers.

use jitkit_cache::{Address, Key, Keyring};
use twox_hash::XxHash3_128;

/// The length of a record's trailer.
pub const TRAILER_LEN: usize = 104;
/// Where fields of the trailer start, counted from the record's end.
const SIGNATURE: usize = 88;
const CHECKSUM: usize = 24;

/// The one in `keys.txt`.
const SECRET: [u8; 32] = [1; 32];
const VERSION: [u8; 2] = 1_u16.to_le_bytes();
const CHUNK_LEN: usize = 256 << 10;

/// The kinds of record.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// Compiled code.
    Entry = 1,
    /// Dependency sets.
    Manifest = 2,
}

/// The key in `keys.txt`, which `JITKIT_CACHE_KEY_FILE` must name for a bundle to be imported.
pub fn keyring() -> Keyring {
    Keyring::parse(include_bytes!("../keys.txt")).expect("a key file")
}

/// An unsigned trailer, with no checksum yet.
pub fn trailer(kind: Kind, payload_len: u64, metadata_len: u32) -> Vec<u8> {
    let lens = [&payload_len.to_le_bytes()[..], &metadata_len.to_le_bytes()].concat();
    [&lens[..], &(kind as u16).to_le_bytes(), &[0; 2 + 64 + 16], &VERSION, b"JITKIT"].concat()
}

/// A whole unsigned record.
pub fn record(kind: Kind, payload: &[u8], metadata: &[u8]) -> Vec<u8> {
    let trailer = trailer(kind, payload.len() as u64, metadata.len() as u32);
    let mut record = [payload, metadata, &trailer].concat();
    renew_checksum(&mut record);
    record
}

/// The payload and the metadata of what was a record before the fuzzer changed its length.
pub(crate) fn parts(record: &[u8]) -> (&[u8], &[u8]) {
    let (body, trailer) = record.split_at(record.len().saturating_sub(TRAILER_LEN));
    let stated = trailer.first_chunk().map_or(0, |len| u64::from_le_bytes(*len));
    body.split_at(stated.min(body.len() as u64) as usize)
}

/// Leaves alone what is too short to have one.
pub(crate) fn renew_checksum(record: &mut [u8]) {
    if let Some((summed, rest)) = record.split_last_chunk_mut::<CHECKSUM>() {
        rest[..16].copy_from_slice(&XxHash3_128::oneshot(summed).to_le_bytes());
    }
}

/// A whole record, as a remote would have it under `key`.
pub(crate) fn signed(record: &[u8], key: Key) -> Vec<u8> {
    const KEYED_BLAKE3: u16 = 1;
    let (mut record, start) = (record.to_vec(), record.len() - SIGNATURE);
    record[start - 2..start].copy_from_slice(&KEYED_BLAKE3.to_le_bytes());
    let key = blake3::Hash::from_hex(key.to_string()).expect("a key is a hash");
    let mac = mac("jitkit record signature", &[&record[..start], key.as_bytes(), &VERSION]);
    record[start..][..40].copy_from_slice(&[&mac[..], &key_id()].concat());
    renew_checksum(&mut record);
    record
}

/// One item of a bundle's content, up to its record.
pub fn item_head(address: Address<'_>, record_len: u64) -> Vec<u8> {
    let address = address.to_string();
    [&[address.len() as u8], address.as_bytes(), &record_len.to_le_bytes()].concat()
}

/// The start of a bundle, up to its first chunk.
pub fn bundle_header() -> Vec<u8> {
    [&b"JITKITBN"[..], &VERSION, &key_id(), &[0; 16]].concat()
}

/// A bundle whose signed chunks carry `data`.
pub fn bundle(data: &[u8]) -> Vec<u8> {
    let header = bundle_header();
    let mut bundle = header.clone();
    let short_last = data.len().is_multiple_of(CHUNK_LEN).then_some(&[][..]);
    for (index, chunk) in (0_u64..).zip(data.chunks(CHUNK_LEN).chain(short_last)) {
        bundle.extend((chunk.len() as u32).to_le_bytes());
        bundle.extend(chunk);
        bundle.extend(mac("jitkit bundle signature", &[chunk, &header, &index.to_le_bytes()]));
    }
    bundle
}

/// A bundle's content as its chunks carry it.
pub fn compressed(content: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(content, 1).expect("memory")
}

/// The parcel whose signed part is `signed`, as a remote would have it under `key`.
pub(crate) fn parcel(signed: &[u8], key: Key) -> Vec<u8> {
    let mac = mac("jitkit parcel signature", &[signed, key.as_bytes()]);
    [signed, &key_id(), &mac, &[0; 32], &2_u16.to_le_bytes(), b"JITKIT"].concat()
}

fn key_id() -> [u8; 8] {
    *blake3::derive_key("jitkit key id", &SECRET).first_chunk().expect("32 bytes")
}

fn mac(purpose: &str, parts: &[&[u8]]) -> [u8; 32] {
    blake3::keyed_hash(&blake3::derive_key(purpose, &SECRET), &parts.concat()).into()
}
