//! A miss says why.

use jitkit_cache_core::*;

use crate::toy::{Events, Toy, get, reason, unit};

const NAMES: [&str; 7] =
    ["signature", "target", "compiler_version", "flags", "code", "closure", "source_stamp"];

/// All inputs, with another value for those that are `changed`.
fn inputs(changed: &[&str]) -> Inputs {
    let add = |inputs: Inputs, name| inputs.with(name, &[u8::from(changed.contains(&name))]);
    NAMES.into_iter().fold(Inputs::new(), add)
}

fn cache() -> FunctionCache<RawBytes> {
    FunctionCache::new(Store::new(MemoryBackend::new()), unit(), RawBytes)
}

#[test]
fn each_changed_input_is_named_and_going_back_hits() {
    let cache = cache();
    assert_eq!(get(&cache, &inputs(&[])), Origin::Compiled(Miss::FirstTime));
    for name in &NAMES[1..] {
        assert_eq!(reason(get(&cache, &inputs(&[name]))), format!("{name} changed"));
        assert_eq!(get(&cache, &inputs(&[])), Origin::Loaded);
    }
    assert_eq!(reason(get(&cache, &inputs(&["signature"]))), "new signature");
}

#[test]
fn an_added_or_dropped_input_is_named() {
    let cache = cache();
    get(&cache, &Inputs::new().with("a", b"1"));
    assert_eq!(reason(get(&cache, &Inputs::new().with("b", b"1"))), "a changed, b changed");
}

#[test]
fn a_long_list_of_changes_is_cut_short_and_starts_with_changed_values() {
    let cache = cache();
    get(&cache, &Inputs::new().with("z", b"1"));
    let many = ["a", "b", "c", "d", "e", "f", "z"]
        .into_iter()
        .fold(Inputs::new(), |all, name| all.with(name, b"2"));
    assert_eq!(
        reason(get(&cache, &many)),
        "z changed, a changed, b changed, c changed, d changed, and 2 more"
    );
}

#[test]
fn the_same_signature_is_compared_before_a_nearer_entry_of_another() {
    let cache = cache();
    get(&cache, &inputs(&[]));
    get(&cache, &inputs(&["signature", "code", "flags"]));
    assert_eq!(reason(get(&cache, &inputs(&["code", "flags"]))), "code changed, flags changed");
}

#[test]
fn an_entry_that_cannot_be_rebuilt_is_a_miss() {
    let (toy, store) = (Toy::default(), Store::new(MemoryBackend::new()));
    toy.run(&store, "x");
    toy.set("no runtime", "");
    assert_eq!(reason(toy.run(&store, "x")), "its entry cannot be rebuilt: the runtime is gone");
}

#[test]
fn each_hit_and_each_miss_is_one_line() {
    let (store, events) = Events::of(Store::builder().local(MemoryBackend::new()));
    let cache = FunctionCache::new(store, Unit::new("toy", "m", "f\n\x1b[2J\u{2028}"), RawBytes);
    for version in ["1.0", "1.1", "1.1"] {
        get(&cache, &Inputs::new().signature("int64").compiler_version(version));
    }
    let lines = events.lines(Level::INFO);
    let lines: Vec<_> =
        lines.iter().map(|line| line.strip_prefix(r"m.f\n\u{1b}[2J\u{2028}(int64): ")).collect();
    assert_eq!(lines.len(), 3);
    assert_eq!(lines[0], Some("compiled, first time"));
    assert_eq!(lines[1], Some(r#"recompiled, compiler_version changed from "1.0" to "1.1""#));
    assert!(lines[2].unwrap().starts_with("loaded, saving "));
}
