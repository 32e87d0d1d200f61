//! A code library as the bytes of a cache entry's payload.
//!
//! ```text
//! library     = "JKCL" version:u32 alignment:u64 code:bytes symbols relocations
//! symbols     = count:u64 (name:text offset:u64)*
//! relocations = count:u64 (offset:u64 kind:text target:text addend:i64)*
//! bytes       = length:u64 byte*
//! text        = bytes, in UTF-8
//! ```
//!
//! Integers are little-endian, symbols are written in order of name, and nothing may follow the
//! last relocation. A change takes a new version, and the old ones stay readable.

use jitkit_cache_core::BoxError;

use crate::library::{CodeLibrary, LibraryError, Relocation};

const MAGIC: [u8; 4] = *b"JKCL";
const VERSION: u32 = 1;

/// Why some bytes are not a code library.
#[derive(Debug, PartialEq, thiserror::Error)]
enum DecodeError {
    #[error("the payload is not a code library")]
    Foreign,
    #[error("the code library has version {0}, and this release reads version {VERSION}")]
    Version(u32),
    #[error("the code library ends within its {0}")]
    Truncated(&'static str),
    #[error("the code library's {0} is not UTF-8")]
    NotText(&'static str),
    #[error("the code library is followed by {0} stray bytes")]
    Trailing(usize),
    #[error(transparent)]
    Invalid(#[from] LibraryError),
}

impl CodeLibrary {
    /// The library as the payload of an entry.
    ///
    /// # Errors
    ///
    /// If it has dynamic globals, and so would be wrong in another process.
    pub fn to_payload(&self) -> Result<Vec<u8>, BoxError> {
        match self.dynamic_globals() {
            [] => Ok(encode(self)),
            names => Err(format!("it uses dynamic globals ({})", names.join(", ")).into()),
        }
    }

    /// The library in a payload.
    ///
    /// # Errors
    ///
    /// If the payload is no library, or breaks one of its rules.
    pub fn from_payload(payload: &[u8]) -> Result<Self, BoxError> {
        Ok(decode(payload)?)
    }
}

fn encode(library: &CodeLibrary) -> Vec<u8> {
    let mut out = Writer(Vec::new());
    out.0.extend(MAGIC);
    out.0.extend(VERSION.to_le_bytes());
    out.u64(library.alignment());
    out.bytes(library.code());

    out.u64(library.symbols().len() as u64);
    for (name, offset) in library.symbols() {
        out.bytes(name.as_bytes());
        out.u64(offset);
    }

    out.u64(library.relocations().len() as u64);
    for Relocation { offset, kind, target, addend } in library.relocations() {
        out.u64(*offset);
        out.bytes(kind.as_bytes());
        out.bytes(target.as_bytes());
        out.u64(addend.cast_unsigned());
    }
    out.0
}

fn decode(payload: &[u8]) -> Result<CodeLibrary, DecodeError> {
    let mut input = Reader(payload.strip_prefix(&MAGIC).ok_or(DecodeError::Foreign)?);
    match u32::from_le_bytes(input.array("version")?) {
        VERSION => {}
        other => return Err(DecodeError::Version(other)),
    }
    let alignment = input.u64("alignment")?;
    let mut library = CodeLibrary::new(input.bytes("code")?, alignment)?;

    // No memory is reserved from a count, so a false count only runs out of input.
    for _ in 0..input.u64("symbol count")? {
        library.add_symbol(input.text("symbol name")?, input.u64("symbol offset")?)?;
    }
    for _ in 0..input.u64("relocation count")? {
        library.add_relocation(Relocation::new(
            input.u64("relocation offset")?,
            input.text("relocation kind")?,
            input.text("relocation target")?,
            input.u64("relocation addend")?.cast_signed(),
        ))?;
    }

    match input.0.len() {
        0 => Ok(library),
        stray => Err(DecodeError::Trailing(stray)),
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn u64(&mut self, value: u64) {
        self.0.extend(value.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.u64(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }
}

/// What is left to read. Each method takes the field's name, for its error.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self, field: &'static str) -> Result<[u8; N], DecodeError> {
        let (head, rest) = self.0.split_first_chunk().ok_or(DecodeError::Truncated(field))?;
        self.0 = rest;
        Ok(*head)
    }

    fn u64(&mut self, field: &'static str) -> Result<u64, DecodeError> {
        self.array(field).map(u64::from_le_bytes)
    }

    fn bytes(&mut self, field: &'static str) -> Result<&'a [u8], DecodeError> {
        let length = usize::try_from(self.u64(field)?).unwrap_or(usize::MAX);
        self.0.split_off(..length).ok_or(DecodeError::Truncated(field))
    }

    fn text(&mut self, field: &'static str) -> Result<&'a str, DecodeError> {
        str::from_utf8(self.bytes(field)?).map_err(|_| DecodeError::NotText(field))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Caches hold these bytes. Never edit them: add a sample for each new version.
    const VERSION_1: &[u8] = b"JKCL\x01\0\0\0\
        \x10\0\0\0\0\0\0\0\
        \x06\0\0\0\0\0\0\0\xe8\0\0\0\0\xc3\
        \x01\0\0\0\0\0\0\0\
            \x04\0\0\0\0\0\0\0main\
            \0\0\0\0\0\0\0\0\
        \x01\0\0\0\0\0\0\0\
            \x01\0\0\0\0\0\0\0\
            \x05\0\0\0\0\0\0\0PLT32\
            \x04\0\0\0\0\0\0\0puts\
            \xfc\xff\xff\xff\xff\xff\xff\xff";

    fn sample() -> CodeLibrary {
        let mut library = CodeLibrary::new(*b"\xe8\0\0\0\0\xc3", 16).unwrap();
        library.add_symbol("main", 0).unwrap();
        library.add_relocation(Relocation::new(1, "PLT32", "puts", -4)).unwrap();
        library
    }

    #[test]
    fn version_1_is_read_and_written_as_pinned() {
        assert_eq!(decode(VERSION_1), Ok(sample()));
        assert_eq!(encode(&sample()), VERSION_1);
    }

    #[test]
    fn a_bad_field_is_named() {
        let check = |position: usize, byte: u8, expected: &str| {
            let mut payload = VERSION_1.to_vec();
            payload[position] = byte;
            assert_eq!(decode(&payload).unwrap_err().to_string(), expected);
        };
        check(0, b'j', "the payload is not a code library");
        check(4, 2, "the code library has version 2, and this release reads version 1");
        check(8, 3, "the alignment 3 is not a power of two");
        check(23, 0xff, "the code library ends within its code");
        check(46, 0xff, "the code library's symbol name is not UTF-8");
        check(50, 7, "the symbol `main` lies beyond the end of the code");
        check(58, 0, "the code library is followed by 41 stray bytes");
        check(65, 0xff, "the code library ends within its relocation offset");
        check(66, 6, "the relocation at offset 6 lies beyond the end of the code");
    }

    #[test]
    fn every_truncation_is_an_error() {
        for length in 0..VERSION_1.len() {
            assert!(decode(&VERSION_1[..length]).is_err(), "{length} bytes decoded");
        }
    }

    prop_compose! {
        fn libraries()(
            code in vec(any::<u8>(), 1..200),
            alignment_log2 in 0..u64::BITS,
            symbols in btree_map(".{0,8}", any::<Index>(), 0..5),
            relocations in vec((any::<Index>(), ".{0,8}", ".{0,8}", any::<i64>()), 0..5),
        ) -> CodeLibrary {
            let length = code.len();
            let mut library = CodeLibrary::new(code, 1_u64 << alignment_log2).unwrap();
            for (name, offset) in symbols {
                library.add_symbol(name, offset.index(length + 1) as u64).unwrap();
            }
            for (offset, kind, target, addend) in relocations {
                let offset = offset.index(length) as u64;
                library.add_relocation(Relocation::new(offset, kind, target, addend)).unwrap();
            }
            library
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_library_round_trips(library in libraries()) {
            prop_assert_eq!(decode(&encode(&library)), Ok(library));
        }

        #[test]
        fn a_changed_byte_never_gives_the_same_library(
            library in libraries(),
            position: Index,
            flip in 1..=u8::MAX,
        ) {
            let mut payload = encode(&library);
            *position.get_mut(&mut payload) ^= flip;
            prop_assert_ne!(decode(&payload), Ok(library));
        }
    }
}
