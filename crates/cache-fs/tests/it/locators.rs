//! Which locator applies to which source, and what its stamp follows.

use std::fs;

use jitkit_cache_core::*;
use jitkit_cache_fs::*;

fn frozen(path: &str) -> Source {
    Source::frozen(path, 1)
}

#[test]
fn each_locator_applies_to_its_kinds_of_source() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.toy"), "").unwrap();
    let chain = Chain::new().then_standard(Some("chosen".into()), true);
    // User-provided, in-tree, user-wide, interactive; and last the temporary one, on Unix.
    for (source, applies) in [
        (Source::file(folder.path().join("m.toy"), [], 1), [true, true, true, false]),
        (Source::file(folder.path().join("absent.toy"), [], 1), [true, false, true, false]),
        (frozen("m.toy"), [true, false, true, false]),
        (Source::Unnamed, [true, false, true, false]),
        (Source::text("x", 1), [true, false, false, true]),
    ] {
        let roots = chain.roots(&source);
        let found = Vec::from_iter(roots.iter().map(Option::is_some));
        assert_eq!(found, [&applies[..], &[cfg!(unix)]].concat(), "{source:?}");
        assert!(roots[2..].iter().flatten().all(Root::is_private));
    }
    assert_eq!(Chain::new().then_standard(None, false).roots(&Source::Unnamed).len(), 3);
}

#[test]
fn the_first_writable_root_wins_and_later_ones_are_not_touched() {
    let folder = tempfile::tempdir().unwrap();
    let [file, second, third] = ["file", "second", "third"].map(|name| folder.path().join(name));
    fs::write(&file, "").unwrap();
    let chain =
        [&file, &second, &third].map(UserProvided::new).into_iter().fold(Chain::new(), Chain::then);
    let located = chain.locate(&Source::Unnamed, DirOptions::new());
    assert!(located.writable.unwrap().folder().starts_with(second));
    assert!(located.problems[0].to_string().contains(file.to_str().unwrap()));
    assert!(!third.exists());
}

#[test]
fn a_files_stamp_is_the_sha_256_of_what_was_parsed_whatever_is_on_disk() {
    let stamp = UserWide.stamp(&Source::file("Cargo.toml", *b"abc", 1)).unwrap().to_string();
    assert_eq!(stamp, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn text_is_stamped_by_its_hash_and_told_apart_by_its_first_two_lines() {
    let identify = |text: &str| {
        let source = Source::text(text, 1);
        (Interactive.stamp(&source).unwrap(), Interactive.disambiguator(&source))
    };
    let [first, edited, other] = ["@jit\nf:\n1", "@jit\nf:\n2", "@jit\ng:\n1"].map(identify);
    assert!(first.0 != edited.0 && first.1 == edited.1);
    assert_ne!(first.1, other.1);
    let [f, redefined] =
        [1, 2].map(|line| Interactive.disambiguator(&Source::text("f: 1\nf: 2", line)));
    assert_ne!(f, redefined);
}

#[test]
fn a_frozen_application_stamps_its_executable() {
    let executable = Source::file("", fs::read(std::env::current_exe().unwrap()).unwrap(), 1);
    assert_eq!(UserWide.stamp(&frozen("gone.toy")).unwrap(), UserWide.stamp(&executable).unwrap());
    assert_ne!(UserWide.disambiguator(&frozen("a.toy")), UserWide.disambiguator(&frozen("b.toy")));
}
