//! The account of one call. It has no lock and calls no host, so nothing can re-enter it.

use std::collections::BTreeMap;

use crate::FaultKind;
use crate::held::{Held, Leak, Released};

/// How many objects that were let go are remembered, to explain a release too many.
const RING_LEN: usize = 64;

pub(crate) struct Ledger<T> {
    held: Held<T>,
    ring: [LetGo; RING_LEN],
    /// How many objects have been let go. It tells which slots of the ring are this call's.
    let_go: usize,
    faults: BTreeMap<FaultKind, u64>,
}

#[derive(Clone, Copy, Default)]
struct LetGo {
    address: usize,
    acquired: (u32, u32),
    released: u32,
}

/// What was wrong with a call.
pub(crate) struct Balance<T> {
    pub(crate) faults: BTreeMap<FaultKind, u64>,
    pub(crate) leaks: Vec<Leak<T>>,
}

impl<T: Copy> Ledger<T> {
    pub(crate) fn new() -> Self {
        let ring = [LetGo::default(); RING_LEN];
        Self { held: Held::new(), ring, let_go: 0, faults: BTreeMap::new() }
    }

    #[inline(always)]
    pub(crate) fn acquire(&mut self, address: usize, line: u32, type_of: impl FnOnce() -> T) {
        self.held.acquire(address, line, type_of);
    }

    /// The same in the usual cases, and otherwise nothing. Returns whether it was such a case.
    #[inline(always)]
    pub(crate) fn try_acquire(
        &mut self,
        address: usize,
        line: u32,
        type_of: impl FnOnce() -> Option<T>,
    ) -> bool {
        self.held.try_acquire(address, line, type_of)
    }

    /// Returns whether the reference was held.
    pub(crate) fn release(&mut self, address: usize, line: u32) -> bool {
        let Some(released) = self.held.release(address) else {
            self.over_release(address, line);
            return false;
        };
        self.remember(released, address, line);
        true
    }

    /// The same in the usual cases, and otherwise nothing. Returns whether it was such a case.
    #[inline(always)]
    pub(crate) fn try_release(&mut self, address: usize, line: u32) -> bool {
        self.held
            .try_release(address)
            .map(|released| self.remember(released, address, line))
            .is_some()
    }

    #[inline(always)]
    fn remember(&mut self, released: Released, address: usize, line: u32) {
        if let Released::LetGo(first, last) = released {
            let slot = &mut self.ring[self.let_go % RING_LEN];
            *slot = LetGo { address, acquired: (first, last), released: line };
            self.let_go = self.let_go.wrapping_add(1);
        }
    }

    #[cold]
    #[inline(never)]
    fn over_release(&mut self, address: usize, line: u32) {
        let newest_first = (self.let_go.saturating_sub(RING_LEN)..self.let_go).rev();
        let earlier =
            newest_first.map(|n| &self.ring[n % RING_LEN]).find(|gone| gone.address == address);
        let acquired = earlier
            .map(|gone| distinct(vec![gone.acquired.0, gone.acquired.1]))
            .unwrap_or_default();
        let released = earlier.map(|gone| gone.released);
        *self.faults.entry(FaultKind::OverRelease { line, acquired, released }).or_default() += 1;
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn null(&mut self, line: u32) {
        *self.faults.entry(FaultKind::Null { line }).or_default() += 1;
    }

    /// Ends a call that had no faults, and says whether it was one.
    #[inline(always)]
    pub(crate) fn try_close(&mut self) -> bool {
        self.let_go = 0;
        self.held.is_as_new() && self.faults.is_empty()
    }

    /// Ends the call, and leaves the ledger ready for another.
    pub(crate) fn close(&mut self) -> Option<Balance<T>> {
        if self.try_close() {
            return None;
        }
        let (faults, leaks) = (std::mem::take(&mut self.faults), self.held.take_leaks());
        (!faults.is_empty() || !leaks.is_empty()).then_some(Balance { faults, leaks })
    }
}

pub(crate) fn distinct(mut lines: Vec<u32>) -> Vec<u32> {
    lines.sort_unstable();
    lines.dedup();
    lines
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    type Outcome = (BTreeMap<FaultKind, u64>, Vec<(usize, u64, Vec<u32>)>);

    /// Each event is whether it acquires, an address, and a line. An object's type is its address.
    fn outcome(events: &[(bool, usize, u32)], tries_first: bool) -> Option<Outcome> {
        let mut ledger = Ledger::new();
        for &(acquires, address, line) in events {
            if !acquires {
                let _ = tries_first && ledger.try_release(address, line)
                    || ledger.release(address, line);
            } else if !(tries_first && ledger.try_acquire(address, line, || Some(address))) {
                ledger.acquire(address, line, || address);
            }
        }
        let Balance { faults, leaks } = ledger.close()?;
        let mut leaks = Vec::from_iter(
            leaks.into_iter().map(|leak| (leak.type_, leak.count, distinct(leak.lines))),
        );
        leaks.sort();
        Some((faults, leaks))
    }

    proptest! {
        #[test]
        fn trying_the_usual_case_first_changes_no_outcome(
            events in (1..40_usize).prop_flat_map(|objects| vec((any::<bool>(), 0..objects, 1..9_u32), 0..200))
        ) {
            prop_assert_eq!(outcome(&events, true), outcome(&events, false));
        }
    }
}
