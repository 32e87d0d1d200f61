//! What jitkit and a backend program say to each other. `docs/backends.md` has the protocol.
//!
//! ```text
//! message = word (" " word)* " " length LF body      ; the body has `length` bytes
//! ```

use std::io::{self, BufRead, Read, Write};

use jitkit_cache_core::MAX_RECORD_LEN;

const MAX_LINE_LEN: u64 = 1024;
/// The largest record, and room for its signature.
const MAX_BODY_LEN: u64 = MAX_RECORD_LEN + 1024;
/// How much of a line that is nonsense an error shows.
const MAX_QUOTE_LEN: usize = 80;

/// A request or a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The words of its first line, without the length.
    pub words: Vec<String>,
    /// The bytes that follow that line.
    pub body: Vec<u8>,
}

impl Message {
    /// A message of the space-separated `words`.
    pub fn new(words: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { words: words.split(' ').map(String::from).collect(), body: body.into() }
    }

    /// Reads one message. Memory grows with the bytes that come, and not with those announced.
    ///
    /// # Errors
    ///
    /// Of the kind `UnexpectedEof` if `from` ends, and `InvalidData` if it holds no message.
    pub fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let mut line = Vec::new();
        from.take(MAX_LINE_LEN).read_until(b'\n', &mut line)?;
        if line.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let line = String::from_utf8_lossy(&line);
        let mut words = Vec::from_iter(line.split_ascii_whitespace().map(String::from));
        let len = words.pop().and_then(|len| len.parse().ok());
        let is_whole = line.ends_with('\n') && !words.is_empty();
        let Some(len) = len.filter(|&len| is_whole && len <= MAX_BODY_LEN) else {
            let start: String = line.chars().take(MAX_QUOTE_LEN).collect();
            let why = format!("{start:?} is not a line of words and a length of at most 4 GiB");
            return Err(io::Error::new(io::ErrorKind::InvalidData, why));
        };
        let mut body = Vec::new();
        match from.take(len).read_to_end(&mut body)? as u64 == len {
            true => Ok(Self { words, body }),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    /// Writes it, and flushes.
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(format!("{} {}\n", self.words.join(" "), self.body.len()).as_bytes())?;
        to.write_all(&self.body)?;
        to.flush()
    }
}
