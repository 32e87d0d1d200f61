//! Keys are pinned: a change here would orphan every user's cache. The vectors were computed from
//! the grammar in `docs/format.md`, with another implementation of BLAKE3.

use jitkit_cache_core::*;
use proptest::prelude::*;

use crate::toy::seeded;

#[test]
fn golden_vectors() {
    let unit = Unit::new("toy", "geometry", "area");
    assert_eq!(unit.id().as_str(), "geometry_area-e31aeaed4a6feb46");

    let inputs = Inputs::new()
        .signature("(f64)")
        .target("x86_64")
        .compiler_version("1.0")
        .flags("-O2")
        .code(&[0, 1, 2])
        .closure(b"");
    let mut dependencies = Dependencies::new();
    dependencies.record("math.pi", Some(Fingerprint::of("3.14")));
    dependencies.record("absent", None);
    let foreign = Unit::new("toy", "géométrie", "面积").with_prefix("wrapper");

    let keys = [
        Key::new(&unit, &Inputs::new()),
        Key::new(&unit, &inputs),
        Key::new(&unit, &inputs).with_dependencies(&dependencies),
        Key::new(&foreign, &Inputs::new().with("größe", "∞")),
    ];
    let expected = [
        "e195e8ac0529618ba50cd58c426a24df14a74f24e668604a5d871722f89cfd1f",
        "595e12b1a301bbc436547af34a1b852c94789fd6b5c8486b3a3a60ac6dbf5663",
        "653a2b8fe674c0c46ecfe2c23f01111e01bdd591d67073eb4302aed1c1a8ea8a",
        "f466bb75369d438826df2eb5141fbee590f8f852a64157228b4d593920579093",
    ];
    assert_eq!(keys.map(|key| key.to_string()), expected);
    assert_eq!(expected.map(Key::from_hex), keys.map(Some));
    assert_eq!(Key::from_hex(&expected[0].to_uppercase()), None);
}

fn key(inputs: &[(String, String)]) -> Key {
    let add = |inputs: Inputs, (name, value): &(String, String)| inputs.with(name.clone(), value);
    Key::new(&Unit::new("", "", ""), &inputs.iter().fold(Inputs::new(), add))
}

proptest! {
    #![proptest_config(seeded())]

    /// The tiny alphabet makes near misses common: shifted boundaries, repeated names.
    #[test]
    fn keys_are_equal_just_when_inputs_are(
        mut a in prop::collection::vec(("a?b?", "a?b?"), 0..4),
        mut b in prop::collection::vec(("a?b?", "a?b?"), 0..4),
    ) {
        let keys = [key(&a), key(&b)];
        a.sort_by_key(|(name, _)| name.clone());
        b.sort_by_key(|(name, _)| name.clone());
        prop_assert_eq!(keys[0], key(&a));
        prop_assert_eq!(keys[0] == keys[1], a == b);
    }

    #[test]
    fn any_name_gives_a_short_portable_id(module in any::<String>(), name in ".{0,600}") {
        let unit = Unit::new("toy", &module, &name);
        let id = unit.id().as_str();
        prop_assert!(id.len() <= 57);
        prop_assert!(id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-')));
        prop_assert_eq!(UnitId::parse(id), Some(unit.id().clone()));
    }
}

#[test]
fn ids_keep_a_readable_part_and_tell_all_names_apart() {
    let long = format!("{}.inner", "x".repeat(500));
    let cases = [
        ("outer.<locals>.inner", "outer_locals_inner".into()),
        ("CON", "con".into()),
        ("con", "con".into()),
        ("NUL.txt", "nul_txt".into()),
        ("../x", "x".into()),
        ("..\\x", "x".into()),
        ("面积", "unit".into()),
        ("", "unit".into()),
        (&*long, format!("{}_inner", "x".repeat(34))),
    ];
    let mut ids = std::collections::BTreeSet::new();
    for (name, readable) in &cases {
        let id = Unit::new("toy", "", name).id().clone();
        assert_eq!(id.as_str().split_once('-').unwrap().0, readable);
        assert!(ids.insert(id), "{name:?} shares its id");
    }
    assert_ne!(Unit::new("toy", "a.b", "c").id(), Unit::new("toy", "a", "b.c").id());
}
