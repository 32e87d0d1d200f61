//! `jitkit cache verify`.

use std::fs;

use super::{edit, function, listed, machine, make_newer_format, verdict};

#[test]
fn damage_is_reported_with_its_cause_and_removed_only_on_request() {
    let sandbox = machine();
    let good = function("good").compile(&sandbox);
    edit(function("flipped").of_len(600_000).compile(&sandbox), |bytes| bytes[500_000] ^= 1);
    edit(function("short").compile(&sandbox), |bytes| bytes.truncate(50));
    fs::copy(good, function("swapped").compile(&sandbox)).unwrap();

    let (exit, found) = verdict(&sandbox, "cache verify");
    assert_eq!((exit, found["intact"].as_u64()), (1, Some(1)));
    let repaired = sandbox.json("cache verify --repair");
    let expected = [("checksum", "removed"), ("cut off", "renamed"), ("another key", "removed")];
    for (index, (cause, repair)) in expected.into_iter().enumerate() {
        assert!(found["damaged"][index]["reason"].as_str().unwrap().contains(cause), "{found}");
        assert_eq!(repaired["damaged"][index]["repair"], repair);
    }
    assert_eq!(sandbox.stdout("cache verify"), "1 record intact, 0 damaged.\n");
    assert_eq!(listed(&sandbox, ""), ["good"]);
}

#[test]
fn a_newer_format_is_not_damage() {
    let sandbox = machine();
    make_newer_format(function("area").compile(&sandbox));
    assert_eq!(sandbox.json("cache verify --repair")["other_format"], 1);
    assert_eq!(sandbox.json("cache status")["other_format"], 1);
    assert_eq!(sandbox.json("cache export bundle")["other_format"], 1);
    assert_eq!(sandbox.json("cache clear")["removed"], 1);
}
