//! Snapshots as data: sums, differences and dumps.

use jitkit_stats::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// What users have on disk. Never change it: add a new one.
const VERSION_1: &str = include_str!("samples/dump-v1.json");

fn snapshots() -> impl Strategy<Value = Snapshot> {
    let event =
        ("[ab]", 0..Counter::ALL.len(), "[x\"\n]", prop::option::of(0..2_u32), 1..1_u64 << 60);
    prop::collection::vec(event, 0..6).prop_map(|events| {
        let mut snapshot = Snapshot::default();
        for (family, counter, text, line, count) in events {
            let family = snapshot.family_mut(&family);
            let detail =
                line.into_iter().fold(Detail::new("T", &text), |it, line| it.at("f", line));
            family.counts[Counter::ALL[counter]] = count;
            family.failure_kinds.insert(text.clone(), count);
            family.detailed.insert((detail, text), count);
        }
        snapshot
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn subtracting_undoes_adding(a in snapshots(), b in snapshots()) {
        prop_assert_eq!(a.clone() + &b, b.clone() + &a);
        prop_assert_eq!(a.clone() + &b - &b, a);
    }

    #[test]
    fn a_dump_reads_back(snapshot in snapshots()) {
        prop_assert_eq!(Snapshot::from_dump(&snapshot.to_dump()).unwrap(), snapshot);
    }
}

#[test]
fn sums_stop_at_the_largest_count_and_differences_at_zero() {
    let mut huge = Snapshot::default();
    huge.family_mut("f").counts.hit = u64::MAX;
    assert_eq!(huge.clone() + &huge, huge);
    assert_eq!(Snapshot::default() - &huge, Snapshot::default());
}

#[test]
fn a_dump_of_version_1_opens_whole() {
    let snapshot = Snapshot::from_dump(VERSION_1).unwrap();
    let family = snapshot.family("load_attr");
    assert_eq!(
        Counter::ALL.iter().map(|&it| family.counts[it]).take(7).collect::<Vec<_>>(),
        [1, 2, 3, 4, 5, 6, 7]
    );
    assert_eq!(
        family.detailed[&(Detail::new("Point", "x").at("main.toy", 12), "property".into())],
        4
    );
    assert_eq!((family.detailed.len(), family.failure_kinds["property"]), (2, 7));
}

#[test]
fn what_is_no_dump_is_an_error_with_its_line() {
    let cut_off = &VERSION_1[..VERSION_1.find("\"deferred").unwrap()];
    for (text, line, cause) in [
        (cut_off, 8, "cut off"),
        (&VERSION_1.replace("\"deopt\": 4", "\"deopt\": -4"), 9, "-4"),
        (&VERSION_1.replace("\"version\": 1", "\"version\": 9"), 1, "version 9"),
        ("{\"name\": \"package\"}", 1, "families"),
    ] {
        let error = Snapshot::from_dump(text).unwrap_err();
        assert_eq!((error.line(), error.to_string().contains(cause)), (line, true), "{error}");
    }
}

#[cfg(not(feature = "enabled"))]
#[test]
fn without_the_feature_nothing_is_counted_or_built() {
    family! { enum Call("call") { Why = "why" } }
    Call::hit();
    Call::Why.fail_with(|| panic!("a detail was built"));
    assert_eq!((snapshot(), dump().unwrap()), (Snapshot::default(), None));
}
