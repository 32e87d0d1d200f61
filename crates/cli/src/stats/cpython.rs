//! Reads what a CPython built with `--enable-pystats` writes.
//!
//! A dump is lines of `key : number`: first the opcodes', then totals that are the interpreter's.
//! It states neither its release nor its length, so both are inferred. A file may hold several,
//! as a log of stderr does.

mod kinds;
mod line;
mod release;

use jitkit_stats::{Counter, Counts, Snapshot};

use line::{Fact, Line};
pub(super) use release::Release;
use release::Releases;

#[derive(Debug, thiserror::Error)]
pub(in crate::stats) enum Fault {
    #[error("not a line of a CPython pystats dump, which would be `key : number`")]
    NotAFigure,
    #[error("the CPython pystats dump is cut off here")]
    CutOff,
    #[error("the CPython pystats dump has lost its beginning")]
    StartMissing,
    #[error("CPython {0} did not write this dump; leave out --python")]
    NotFrom(Release),
}

pub(super) fn starts_dump(text: &[u8]) -> bool {
    text.starts_with(line::OPCODE)
}

/// The sum of the dumps in `text`. An error has its line, from 1.
pub(super) fn parse(text: &[u8], python: Option<Release>) -> Result<Snapshot, (usize, Fault)> {
    let mut sum = Snapshot::default();
    let mut open: Option<Dump<'_>> = None;
    let (mut start, mut last_line) = (0, 1);
    for (end, number) in memchr::memchr_iter(b'\n', text).chain([text.len()]).zip(1..) {
        let raw = text[start..end].trim_ascii();
        start = end + 1;
        // Between dumps, anything is a banner.
        if raw.is_empty() || open.is_none() && !starts_dump(raw) {
            continue;
        }
        last_line = number;
        let fail = |fault| (number, fault);
        let unfinished = end == text.len();
        let fault = if unfinished { Fault::CutOff } else { Fault::NotAFigure };
        let line = Line::parse(raw).ok_or(fail(fault))?;
        let dump = open.get_or_insert_with(Dump::new);
        if dump.take(line).map_err(fail)? == Progress::Ended {
            dump.add_to(&mut sum, python).map_err(fail)?;
            open = None;
        } else if unfinished {
            // Its number may have lost digits. That of a dump's last line is not used.
            return Err(fail(Fault::CutOff));
        }
    }
    match open {
        None => {}
        Some(dump) if dump.first_mark.is_some() => return Err((last_line, Fault::CutOff)),
        // Every dump opens with a mark, so this is a selection of lines, such as `grep` makes.
        Some(excerpt) => excerpt.add_to(&mut sum, python).map_err(|fault| (last_line, fault))?,
    }
    Ok(sum)
}

#[derive(PartialEq)]
enum Progress {
    Open,
    Ended,
}

/// A dump so far. Nothing is named until its end, when the most is known about its release.
struct Dump<'a> {
    /// In the dump's order, in which an opcode's lines are together.
    opcodes: Vec<Opcode<'a>>,
    /// The releases that could have written it. Never empty.
    possible: Releases,
    /// Whether it has a line that none of those writes: it is from a fork, or a later release.
    unfamiliar: bool,
    first_mark: Option<&'a str>,
    has_executions: bool,
    in_totals: bool,
}

struct Opcode<'a> {
    /// A name, or a number before 3.13.
    id: &'a str,
    marked: bool,
    counts: Counts,
    failure_kinds: Vec<(u64, u64)>,
}

impl<'a> Dump<'a> {
    fn new() -> Self {
        Self {
            opcodes: Vec::new(),
            possible: Releases::ALL,
            unfamiliar: false,
            first_mark: None,
            has_executions: false,
            in_totals: false,
        }
    }

    fn take(&mut self, line: Line<'a>) -> Result<Progress, Fault> {
        match line {
            // The next dump has begun.
            Line::Opcode(..) | Line::Execution if self.in_totals => return Err(Fault::CutOff),
            Line::Opcode(id, fact) => self.take_fact(id, fact)?,
            Line::Execution => self.has_executions = true,
            Line::Total(key) => {
                self.in_totals = true;
                self.narrow(Releases::writing_total(key));
                if self.possible.iter().any(|release| release.last_key().as_bytes() == key) {
                    return Ok(Progress::Ended);
                }
            }
        }
        Ok(Progress::Open)
    }

    fn take_fact(&mut self, id: &'a str, fact: Fact) -> Result<(), Fault> {
        if let Fact::Specializable = fact {
            match self.first_mark {
                Some(first) if first == id => return Err(Fault::CutOff),
                Some(_) => {}
                None if self.opcodes.is_empty() && !self.has_executions => {
                    self.first_mark = Some(id)
                }
                None => return Err(Fault::StartMissing),
            }
            self.narrow(Releases::with_family(id));
        }
        if self.opcodes.last().is_none_or(|last| last.id != id) {
            self.narrow(Releases::spelling(id));
            let (counts, failure_kinds) = Default::default();
            self.opcodes.push(Opcode { id, marked: false, counts, failure_kinds });
        }
        let opcode = self.opcodes.last_mut().expect("it has just been pushed");
        match fact {
            Fact::Specializable => opcode.marked = true,
            Fact::Count(counter, n) => {
                opcode.counts[counter] = opcode.counts[counter].saturating_add(n)
            }
            Fact::Failures { kind, count } => opcode.failure_kinds.push((kind, count)),
        }
        Ok(())
    }

    fn narrow(&mut self, writers: Releases) {
        match self.possible.and(writers) {
            Releases::NONE => self.unfamiliar = true,
            both => self.possible = both,
        }
    }

    fn add_to(&self, sum: &mut Snapshot, python: Option<Release>) -> Result<(), Fault> {
        let releases = match python {
            Some(stated) if self.possible.iter().any(|possible| possible == stated) => {
                Releases::of(&[stated])
            }
            Some(stated) => return Err(Fault::NotFrom(stated)),
            None if self.unfamiliar => Releases::NONE,
            None => self.possible,
        };
        for opcode in &self.opcodes {
            let name = match releases.family(opcode.id) {
                Some(name) => name.into(),
                // A member's misses are already in its family's.
                None if !opcode.is_family() => continue,
                None if release::is_number(opcode.id) => format!("opcode {}", opcode.id),
                None => opcode.id.to_ascii_lowercase(),
            };
            let family = sum.family_mut(&name);
            let executions = family.executions().saturating_add(opcode.executions());
            for &counter in Counter::ALL {
                family.counts[counter] =
                    family.counts[counter].saturating_add(opcode.counts[counter]);
            }
            family.set_executions(executions);
            for &(kind, count) in &opcode.failure_kinds {
                let reason = releases.agreed(|release| kinds::name(release, &name, kind));
                let reason = reason.map_or_else(|| kind.to_string(), String::from);
                let total = family.failure_kinds.entry(reason).or_default();
                *total = total.saturating_add(count);
            }
        }
        Ok(())
    }
}

impl Opcode<'_> {
    /// Up to 3.12, each execution is in one counter. From 3.13, whose dumps name their opcodes, a
    /// miss goes on into the generic instruction, which counts each of its runs as `deferred` or as
    /// an attempt to specialize. Those and the hits make the sum of the `execution_count` lines.
    fn executions(&self) -> u64 {
        let counts = &self.counts;
        if release::is_number(self.id) {
            return counts.executions();
        }
        let attempts = counts.specialization_success.saturating_add(counts.specialization_failure);
        counts.hit.saturating_add(counts.deferred.saturating_add(attempts).max(counts.miss))
    }

    /// Members count only misses. `RESUME` counts misses and deopts, but no hits to set them against.
    fn is_family(&self) -> bool {
        let counts = |&counter| {
            !matches!(counter, Counter::Miss | Counter::Deopt) && self.counts[counter] > 0
        };
        self.marked || !self.failure_kinds.is_empty() || Counter::ALL.iter().any(counts)
    }
}
