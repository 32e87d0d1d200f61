//! From a text file's bytes to its text: UTF-8, unless a byte-order mark says UTF-16.

use std::borrow::Cow;

#[derive(Debug, thiserror::Error)]
#[error("not UTF-8 or UTF-16; save the file as one of them")]
pub(crate) struct NotUnicode {
    pub(crate) line: usize,
}

pub(crate) struct Decoded<'a> {
    /// With `\u{fffd}` for each malformed sequence.
    pub(crate) text: Cow<'a, str>,
    had_errors: bool,
}

pub(crate) fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    Decoded { text, had_errors }
}

impl Decoded<'_> {
    /// Refuses `part` of the text if it has lost characters, since two names could then pass for
    /// one. The error's line counts from the start of `part`.
    pub(crate) fn check(&self, part: &str) -> Result<(), NotUnicode> {
        // A text that stops inside a character is better reported by its parser, as cut off.
        let whole = part.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(part);
        match self.had_errors.then(|| whole.split_once(char::REPLACEMENT_CHARACTER)).flatten() {
            Some((before, _)) => Err(NotUnicode { line: 1 + newlines(before) }),
            None => Ok(()),
        }
    }
}

pub(crate) fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
