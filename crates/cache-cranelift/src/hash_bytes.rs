//! Collects what a value's `Hash` writes, so that a cryptographic hash can take it in one call.
//!
//! `Hash` is the only complete view of a function's stencil: several fields are private, the text
//! form costs more than the rest of a hit, and the serde form differs between processes.

use std::hash::{Hash, Hasher};

use jitkit_cache_core::Fingerprint;

/// Enough for flags or a few names, with no second allocation.
const MIN_CAPACITY: usize = 256;

/// BLAKE3's unit of work, and the most bytes that it hashes side by side.
const CHUNK: usize = 1024;
const WIDEST_BATCH: usize = 16 * CHUNK;

/// The bytes that some values hashed to. Values that hash differently give different bytes.
pub(crate) struct HashBytes(Vec<u8>);

impl HashBytes {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let mut bytes = Self(Vec::with_capacity(MIN_CAPACITY + capacity));
        // `Hash` may spell a value differently on another platform or Rust release. Leading with
        // one of each thing it spells keeps two such spellings from ever being compared.
        bytes.push(&(Some(0x0102_u16), "a", [3_u32].as_slice(), true, usize::MAX));
        bytes
    }

    pub(crate) fn of(value: &impl Hash) -> Self {
        let mut bytes = Self::with_capacity(0);
        bytes.push(value);
        bytes
    }

    pub(crate) fn push(&mut self, value: &impl Hash) {
        value.hash(self);
    }

    pub(crate) fn fingerprint(mut self) -> Fingerprint {
        // BLAKE3 takes whole chunks side by side, in powers of two, and what is left over one block
        // at a time. So more input can be faster. The length keeps the padding apart from the rest.
        let length = self.0.len() + size_of::<usize>();
        let padded = match length {
            ..=CHUNK => length,
            _ => length.next_multiple_of(length.next_power_of_two().min(WIDEST_BATCH)),
        };
        self.0.resize(padded - size_of::<usize>(), 0);
        self.0.extend(length.to_ne_bytes());
        Fingerprint::of(&self.0)
    }
}

impl Hasher for HashBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Lengths and enum discriminants come this way. They are many and small, so most take one
    /// byte, and `u8::MAX` announces the rest.
    #[inline]
    fn write_usize(&mut self, value: usize) {
        match u8::try_from(value) {
            Ok(small) if small < u8::MAX => self.0.push(small),
            _ => {
                self.0.push(u8::MAX);
                self.write(&value.to_ne_bytes());
            }
        }
    }

    /// Required by the trait, and never called: the bytes are the result.
    fn finish(&self) -> u64 {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_length_is_spelled_as_the_start_of_another() {
        let lengths = [0, 1, 254, 255, 256, 511, 65_535, usize::MAX];
        for (a, b) in lengths.iter().flat_map(|a| lengths.map(|b| (*a, b))) {
            let is_prefix = HashBytes::of(&a).0.starts_with(&HashBytes::of(&b).0);
            assert_eq!(is_prefix, a == b, "{a} and {b}");
        }
    }

    #[test]
    fn padding_is_not_mistaken_for_zeros() {
        for length in [1, CHUNK - 8, CHUNK, 2 * CHUNK - 8, WIDEST_BATCH + 1] {
            let zeros = |length| HashBytes(vec![0; length]).fingerprint();
            assert_ne!(zeros(length), zeros(length + 1), "{length}");
        }
    }
}
