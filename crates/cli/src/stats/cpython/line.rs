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
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let (key, digits) = line.split_at(line.iter().rposition(|it| !it.is_ascii_digit())? + 1);
        let key = key.trim_ascii_end().strip_suffix(b":")?.trim_ascii_end();
        if digits.is_empty() {
            return None;
        }
        let Some(key) = key.strip_prefix(OPCODE) else { return Some(Self::Total(key)) };
        let (id, field) = key.split_at(memchr::memchr(b']', key)?);
        if field.starts_with(b"].pair_count[") || field == b"].execution_count" {
            return Some(Self::Execution);
        }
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

fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
