//! What a compile looked up decides later hits.

use std::convert::Infallible;

use jitkit_cache_core::*;
use proptest::prelude::*;

use crate::toy::{Toy, base_address, reason, seeded, unit};

#[test]
fn a_changed_dependency_is_named_and_going_back_hits() {
    let (toy, store) = (Toy::default(), Store::new(MemoryBackend::new()));
    toy.set("rate", "tax + 1");
    toy.set("tax", "10");
    toy.run(&store, "x * rate");
    toy.set("tax", "25");
    assert_eq!(reason(toy.run(&store, "x * rate")), "tax changed");
    toy.set("tax", "10");
    toy.set("unrelated", "1");
    assert_eq!(toy.run(&store, "x * rate"), Origin::Loaded);
}

#[test]
fn a_lookup_that_found_nothing_counts() {
    let (toy, store) = (Toy::default(), Store::new(MemoryBackend::new()));
    toy.run(&store, "abs x");
    toy.set("abs", "-");
    assert_eq!(reason(toy.run(&store, "abs x")), "abs changed");
}

#[test]
fn two_values_for_one_lookup_make_the_overload_and_its_callers_uncachable() {
    let mut callee = Dependencies::new();
    callee.record("n", Some(Fingerprint::of("1")));
    let cache = FunctionCache::new(Store::new(MemoryBackend::new()), unit(), RawBytes);
    let Ok(caller) = cache.get_or_compile(&Inputs::new(), |found| {
        found.record("n", Some(Fingerprint::of("2")));
        found.inherit("g", Fingerprint::of("g"), &callee, str::to_owned);
        Ok::<_, Infallible>(Vec::new())
    });
    let why = "it was built from two different values of n";
    assert_eq!(caller.origin, Origin::Uncachable(why.into()));
    assert_eq!(cache.load_overload(&Inputs::new()).unwrap_err(), Miss::Refused);

    let mut outer = Dependencies::new();
    outer.inherit("f", Fingerprint::of("f"), &caller.dependencies, str::to_owned);
    assert_eq!(outer.refusal(), Some(why));
}

#[test]
fn a_caller_inherits_its_callee_and_the_callees_lookups_as_seen_from_the_caller() {
    let [code, theirs, ours] = ["x * rate", "10", "25"].map(Fingerprint::of);
    let (mut callee, mut caller) = (Dependencies::new(), Dependencies::new());
    callee.record("rate", Some(theirs));
    caller.record("rate", Some(ours));
    caller.inherit("lib.g", code, &callee, |lookup| format!("lib.{lookup}"));
    let expected = [("rate", Some(ours)), ("lib.g", Some(code)), ("lib.rate", Some(theirs))];
    assert_eq!((caller.iter().collect::<Vec<_>>(), caller.refusal()), (expected.into(), None));
}

#[test]
fn a_lookup_that_cannot_be_repeated_is_a_miss_and_is_not_saved() {
    let store = Store::new(MemoryBackend::new());
    Toy::default().run(&store, "rate");
    let (cache, inputs) = (FunctionCache::new(store, unit(), RawBytes), Inputs::new().code("rate"));
    assert!(matches!(cache.load_overload(&inputs), Err(Miss::Unresolved(_))));

    let mut overload = Overload::new(Vec::new());
    overload.dependencies.record("rate", None);
    let saved = cache.save_overload(&inputs, &overload);
    assert!(matches!(saved, Saved::Uncachable(why) if why.contains("CacheImpl::resolve")));
}

#[test]
fn a_manifest_keeps_the_newest_64_sets() {
    let (toy, store) = (Toy::default(), Store::new(MemoryBackend::new()));
    let run = |n: u32| {
        toy.set("rate", &n.to_string());
        toy.run(&store, "rate")
    };
    (0..=64).for_each(|n| drop(run(n)));
    assert_eq!(run(1), Origin::Loaded);
    assert_eq!(reason(run(0)), "rate changed");
}

#[test]
fn losing_a_manifest_or_its_entry_costs_one_compile() {
    let (toy, unit, backend) = (Toy::default(), unit(), MemoryBackend::new());
    let store = Store::new(backend.clone());
    toy.run(&store, "rate");
    let keys = backend.list(unit.id(), usize::MAX).unwrap();
    assert!(keys.len() == 2 && keys.contains(&base_address(&unit, "rate").key));
    for key in keys {
        backend.remove(Address { unit: unit.id(), key }).unwrap();
        assert_eq!(toy.run(&store, "rate"), Origin::Compiled(Miss::Evicted));
        assert_eq!(toy.run(&store, "rate"), Origin::Loaded);
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// `Toy::run` compares each result with a compile that has no cache.
    #[test]
    fn no_history_of_edits_gives_stale_code(
        edits in prop::collection::vec((0..3_usize, prop::option::of(0..4_usize)), 1..30),
    ) {
        const WORDS: [&str; 6] = ["aa", "bb", "cc", "1", "2", "3"];
        let (toy, store) = (Toy::default(), Store::new(MemoryBackend::new()));
        for (name, value) in edits {
            // A name refers only to later ones, so that expansion ends.
            match value.and_then(|value| WORDS.get(name + 1 + value)) {
                Some(value) => toy.set(WORDS[name], value),
                None => toy.unset(WORDS[name]),
            }
            toy.run(&store, "aa + cc");
            prop_assert_eq!(toy.run(&store, "aa + cc"), Origin::Loaded);
        }
    }
}
