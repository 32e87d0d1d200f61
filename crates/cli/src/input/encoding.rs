//! Undoes what editors and Windows shells do to a text file's bytes.

use std::borrow::Cow;

#[derive(Debug, thiserror::Error)]
#[error("not UTF-8 or UTF-16; save the file as one of them")]
pub(crate) struct NotUnicode {
    pub(crate) line: usize,
}

/// The same text as UTF-8, with no byte-order mark, and with `\n` at each line's end.
///
/// Other bytes pass unchecked, since a banner may be in any code page.
pub(crate) fn normalize(bytes: &[u8]) -> Cow<'_, [u8]> {
    let text = to_utf8(bytes);
    match memchr::memchr(b'\n', &text) {
        Some(_) => text,
        None => text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect(),
    }
}

/// Checks a [normalized](normalize) text.
pub(crate) fn decode(text: &[u8]) -> Result<Cow<'_, str>, NotUnicode> {
    match str::from_utf8(text) {
        Ok(text) => Ok(text.into()),
        // The text stops inside a character, and is better reported by its parser, as cut off.
        Err(error) if error.error_len().is_none() => Ok(String::from_utf8_lossy(text)),
        Err(error) => Err(NotUnicode { line: 1 + newlines(&text[..error.valid_up_to()]) }),
    }
}

pub(crate) fn newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.into(),
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes).into(),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes).into(),
        _ => {
            // UTF-8 text has no zero bytes, and in UTF-16 each ASCII character has one.
            let (units, _) = bytes[..bytes.len().min(1024)].as_chunks::<2>();
            let zeros = |half: usize| units.iter().filter(|unit| unit[half] == 0).count();
            match (zeros(0), zeros(1)) {
                (first, second) if second > 2 * first => {
                    from_utf16(bytes, u16::from_le_bytes).into()
                }
                (first, second) if first > 2 * second => {
                    from_utf16(bytes, u16::from_be_bytes).into()
                }
                _ => bytes.into(),
            }
        }
    }
}

/// Half a unit at the end is dropped. The parser then finds the text cut off, and knows the line.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    let chars = char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
    chars.collect::<String>().into_bytes()
}
