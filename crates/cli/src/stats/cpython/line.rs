//! The grammar of one line of a pystats dump.
//!
//! ```text
//! opcode[ID].specializable : 1
//! opcode[ID].specialization.COUNTER : N
//! opcode[ID].specialization.failure_kinds[KIND] : N
//! opcode[ID].execution_count : N
//! opcode[ID].pair_count[ID] : N
//! any other key: N
//! ```

use jitkit_stats::Counter;

pub(super) const OPCODE: &[u8] = b"opcode[";

pub(super) enum Line<'a> {
    Opcode(&'a str, Fact),
    /// An opcode's figure that is not about specialization. Nine lines in ten are.
    Execution,
    /// The key of a figure for the whole interpreter.
    Total(&'a [u8]),
}

pub(super) enum Fact {
    /// The mark of a family, which is written even if it never ran.
    Specializable,
    Count(Counter, u64),
    Failures {
        kind: u64,
        count: u64,
    },
}

impl<'a> Line<'a> {
    /// `line` has no white space at its ends.
    #[inline]
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let Some(line) = line.strip_prefix(OPCODE) else {
            return split_figure(line).map(|(key, _)| Self::Total(key));
        };
        let (id, rest) = line.split_at(memchr::memchr(b']', line)?);
        // Reading is mostly passing over these, so their numbers are only glanced at.
        if rest.starts_with(b"].pair_count[") || rest.starts_with(b"].execution_count") {
            return rest.last()?.is_ascii_digit().then_some(Self::Execution);
        }
        let (field, digits) = split_figure(rest)?;
        let count = |counter| Some(Fact::Count(counter, number(digits)?));
        let fact = match field.strip_prefix(b"].specialization.") {
            None if field == b"].specializable" => Fact::Specializable,
            Some(b"hit") => count(Counter::Hit)?,
            Some(b"miss") => count(Counter::Miss)?,
            Some(b"deferred") => count(Counter::Deferred)?,
            Some(b"deopt") => count(Counter::Deopt)?,
            Some(b"success") => count(Counter::SpecializationSuccess)?,
            Some(b"failure") => count(Counter::SpecializationFailure)?,
            Some(field) => {
                let kind = field.strip_prefix(b"failure_kinds[")?.strip_suffix(b"]")?;
                Fact::Failures { kind: number(kind)?, count: number(digits)? }
            }
            None => return None,
        };
        Some(Self::Opcode(str::from_utf8(id).ok().filter(|id| !id.is_empty())?, fact))
    }
}

/// The key and the digits of `key : 123`.
fn split_figure(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (key, digits) = text.split_at(text.iter().rposition(|it| !it.is_ascii_digit())? + 1);
    let key = key.trim_ascii_end().strip_suffix(b":")?.trim_ascii_end();
    (!digits.is_empty()).then_some((key, digits))
}

fn number(digits: &[u8]) -> Option<u64> {
    let append = |number: u64, &digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}
