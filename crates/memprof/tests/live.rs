//! The ledger, against a model that copies everything at each peak.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use jitkit_memprof::live::{Block, Held, Ledger, Level, Owner};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn ledger() -> (&'static Level, Ledger) {
    let level = Box::leak(Box::new(Level::new()));
    level.start();
    (level, Ledger::new(level))
}

fn block(size: u64, owner: u32) -> Block {
    Block { size, owner: Owner::new(owner).unwrap() }
}

fn held(ledger: &Ledger, owners: usize) -> Vec<Held> {
    let mut held = vec![Held::default(); owners];
    ledger.add_to(&mut held);
    held
}

/// Few enough to collide: in one slot, beside each other, unaligned, and beyond 48 bits.
fn addresses() -> impl Strategy<Value = usize> {
    (0..4usize, 0..3usize, 0..2usize).prop_map(|(far, near, high)| {
        (far << 20) + near * 8 + 0x10_0000 + (high << (usize::BITS - 4))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn it_knows_each_block_and_each_owners_bytes_now_and_at_the_peak(
        steps in prop::collection::vec((addresses(), 0..9000u64, 0..3u32), 0..200),
    ) {
        let (level, mut ledger) = ledger();
        let (mut alive, mut model, mut peak) = (BTreeMap::new(), vec![Held::default(); 3], 0);
        for (address, size, owner) in steps {
            let known = alive.remove(&address);
            prop_assert_eq!(ledger.remove(address), known);
            if let Some(Block { size, owner }) = known {
                model[owner.number() as usize].now -= size as i64;
            } else {
                alive.insert(address, block(size, owner));
                ledger.insert(address, block(size, owner));
                model[owner as usize].now += size as i64;
            }
            ledger.flush();
            let total = model.iter().map(|it| it.now).sum();
            if total > peak {
                peak = total;
                model.iter_mut().for_each(|it| it.at_peak = it.now);
            }
            prop_assert_eq!(&held(&ledger, 3), &model);
        }
        prop_assert_eq!(level.process().peak, peak as u64);
    }
}

#[test]
fn a_block_whose_release_was_missed_ends_when_its_address_is_used_again() {
    let (_, mut ledger) = ledger();
    ledger.insert(0x10_0000, block(8000, 0));
    ledger.insert(0x10_0000, block(9000, 1));
    assert_eq!(held(&ledger, 2).iter().map(|it| it.now).collect::<Vec<_>>(), [0, 9000]);
}

#[test]
fn the_owner_of_an_adopted_block_holds_only_its_growth() {
    let (_, mut ledger) = ledger();
    ledger.adopt(0x10_0000, block(90_000, 0), 80_000);
    assert_eq!(held(&ledger, 1)[0].now, 10_000);
    assert_eq!(ledger.remove(0x10_0000), Some(block(90_000, 0)));
    assert_eq!(held(&ledger, 1)[0].now, 0);
}

#[test]
fn the_timeline_is_bounded_and_keeps_a_short_peak() {
    let (level, mut ledger) = ledger();
    ledger.hold(Owner::default(), 1 << 20);
    ledger.hold(Owner::default(), -(1 << 19));
    thread::sleep(Duration::from_millis(600));
    let process = level.process();
    assert!(process.timeline.len() <= 512 && process.step_ms > 1);
    assert_eq!(process.timeline.iter().max(), Some(&(1 << 20)));
    assert_eq!(process.timeline.last(), Some(&(1 << 19)));
}
