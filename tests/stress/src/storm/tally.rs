//! What has happened in a storm. A worker reports each fact as one byte.

use std::fmt;

use clap::ValueEnum;

/// The derive is for the list of variants, and for their descriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Fact {
    /// operations
    Operation,
    /// hits
    Hit,
    /// misses
    Miss,
    /// saves
    Save,
    /// flushes
    Flush,
    /// runs of gc beside the compiles
    Gc,
    /// entries found evicted
    Evicted,
    /// waits for another process's compile
    Wait,
    /// forks while a lock was held
    Fork,
    /// kills with SIGKILL
    Kill,
    /// files damaged or deleted
    Damage,
    /// damaged records that a load met
    DamageMet,
    /// times that the clock was set back
    ClockSetBack,
    /// times that the disk was filled or freed
    DiskFilledOrFreed,
    /// saves that met a full disk
    NoSpace,
}

impl Fact {
    pub(super) fn needs_a_full_disk(self) -> bool {
        matches!(self, Self::DiskFilledOrFreed | Self::NoSpace)
    }
}

#[derive(Default)]
pub(super) struct Tally([u64; Fact::NoSpace as usize + 1]);

impl Tally {
    pub(super) fn note(&mut self, fact: Fact) {
        self.note_report(&[fact as u8]);
    }

    pub(super) fn note_report(&mut self, report: &[u8]) {
        report.iter().for_each(|&fact| self.0[usize::from(fact)] += 1);
    }

    pub(super) fn operations(&self) -> u64 {
        self.0[Fact::Operation as usize]
    }

    pub(super) fn unmet(&self) -> impl Iterator<Item = Fact> {
        Fact::value_variants().iter().copied().filter(|&fact| self.0[fact as usize] == 0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = Fact::value_variants().iter().filter_map(Fact::to_possible_value);
        for (fact, count) in facts.zip(self.0).filter(|&(_, count)| count > 0) {
            writeln!(f, "{count:>9}  {}", fact.get_help().expect("a doc comment"))?;
        }
        Ok(())
    }
}
