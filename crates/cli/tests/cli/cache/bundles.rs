//! `jitkit cache export` and `jitkit cache import`.

use std::fs;

use super::{KEY, OTHER_KEY, edit, function, listed, machine, verdict};
use crate::sandbox::Sandbox;

const HEADER_LEN: usize = 34;
const CHUNK_LEN: usize = 4 + (256 << 10) + 64;

fn exported(sandbox: &Sandbox, options: &str) -> Vec<u8> {
    sandbox.stdout(&format!("cache export bundle {options}"));
    fs::read(sandbox.path("bundle")).unwrap()
}

/// A bundle of one chunk, made from the description of the format.
fn signed(content: &[u8]) -> Vec<u8> {
    let [secret, id] =
        ["jitkit bundle signature", "jitkit key id"].map(|it| blake3::derive_key(it, &[1; 32]));
    let header = [&b"JITKITBN\x01\0"[..], &id[..8], &[7; 16]].concat();
    let data = zstd::encode_all(content, 0).unwrap();
    let mac = blake3::keyed_hash(&secret, &[&data[..], &header, &[0; 8]].concat());
    [&header[..], &(data.len() as u32).to_le_bytes(), &data, mac.as_bytes()].concat()
}

fn content(address: &str, record: &[u8]) -> Vec<u8> {
    let len = (record.len() as u64).to_le_bytes();
    [&[address.len() as u8], address.as_bytes(), &len, record, &[0]].concat()
}

#[track_caller]
fn assert_refused(bundle: &[u8], cause: &str) {
    let sandbox = machine().with("bundle", bundle);
    sandbox.assert_fails("cache import bundle", 1, cause);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2, "more than key and bundle");
}

#[test]
fn another_machine_compiles_nothing_after_an_import() {
    let functions = [function("area").of_len(600_000), function("tax").with_rate("1")];
    let sandbox = machine();
    functions.iter().for_each(|function| drop(function.compile(&sandbox)));
    let other = machine().with("bundle", exported(&sandbox, ""));
    assert_eq!(other.json("cache import bundle")["entries"], 2);
    assert!(functions.iter().all(|function| function.is_hit(&other, "cache")));
    assert_eq!(other.json("cache import bundle")["already_present"], 3);
}

#[test]
fn a_bundle_of_version_1_still_imports() {
    let sandbox = machine().with("bundle", include_bytes!("samples/v1-bundle.bin"));
    sandbox.stdout("cache import bundle");
    assert!(function("area").is_hit(&sandbox, "cache"));
    assert!(function("tax").with_rate("1").is_hit(&sandbox, "cache"));
}

#[test]
fn a_bundle_of_version_2_still_imports() {
    let key = include_str!("samples/v2-public-key.txt");
    let sandbox =
        machine().with("key", key).with("bundle", include_bytes!("samples/v2-bundle.bin"));
    sandbox.stdout("cache import bundle");
    assert!(function("area").is_hit(&sandbox, "cache"));
    assert!(function("tax").with_rate("1").is_hit(&sandbox, "cache"));
}

#[test]
fn a_public_key_imports_and_cannot_export() {
    let builder = machine();
    builder.stdout("cache keygen secret --public public");
    let reader = machine().with("key", fs::read(builder.path("public")).unwrap());
    let builder = builder.with_var("JITKIT_CACHE_KEY_FILE", "secret");
    function("area").compile(&builder);
    let reader = reader.with("bundle", exported(&builder, ""));
    assert_eq!(reader.json("cache import bundle")["entries"], 1);
    reader.assert_fails("cache export again", 2, "a public key cannot sign");
}

#[test]
fn manifests_are_merged() {
    let (here, there) = (machine(), machine());
    function("tax").with_rate("1").compile(&here);
    function("tax").with_rate("2").compile(&there);
    let here = here.with("bundle", exported(&there, ""));
    here.stdout("cache import bundle");
    assert!(["1", "2"].iter().all(|rate| function("tax").with_rate(rate).is_hit(&here, "cache")));
}

#[test]
fn filters_choose_entries_and_their_manifests_follow() {
    let sandbox = machine();
    function("area").with_rate("1").compile(&sandbox);
    function("tax").with_rate("1").of_len(20_000).compile(&sandbox);
    let other = machine().with("bundle", exported(&sandbox, "--larger-than 10k"));
    assert_eq!(other.json("cache import bundle")["manifests"], 1);
    assert_eq!(listed(&other, ""), ["tax"]);
}

#[test]
fn a_damaged_entry_is_not_exported_and_an_import_mends_it() {
    let sandbox = machine();
    let record = function("area").compile(&sandbox);
    sandbox.stdout("cache export intact");
    edit(record, |bytes| bytes[0] ^= 1);
    let (exit, exported) = verdict(&sandbox, "cache export bundle");
    assert_eq!((exit, exported["entries"].as_u64()), (1, Some(0)));
    sandbox.stdout("cache import intact");
    assert!(function("area").is_hit(&sandbox, "cache"));
}

#[test]
fn a_bundle_that_is_not_as_it_was_signed_is_refused_and_changes_nothing() {
    let sandbox = machine();
    function("area").compile(&sandbox);
    function("volume").of_len(900_000).compile(&sandbox);
    let [bundle, twin] = [(); 2].map(|()| exported(&sandbox, ""));
    let [first, second, third] = [0, 1, 2].map(|index| HEADER_LEN + index * CHUNK_LEN);
    let flipped = |at: usize| [&bundle[..at], &[bundle[at] ^ 2], &bundle[at + 1..]].concat();
    let reordered =
        [&bundle[..first], &bundle[second..third], &bundle[first..second], &bundle[third..]];

    assert_refused(b"", "not a bundle");
    assert_refused(&flipped(0), "not a bundle");
    assert_refused(&flipped(9), "version 514");
    for len in [12, first, second, second + 100, bundle.len() - 1] {
        assert_refused(&bundle[..len], "cut off");
    }
    for at in [HEADER_LEN - 1, first + 3, third + 100, bundle.len() - 1] {
        assert_refused(&flipped(at), "altered");
    }
    assert_refused(&reordered.concat(), "altered, in the chunk at byte 34");
    assert_refused(&[&bundle[..second], &twin[second..]].concat(), "altered");
    assert_refused(&[&bundle[..], b"\n"].concat(), "after its end");
}

#[test]
fn a_foreign_key_is_refused_until_it_is_accepted() {
    let stranger = machine().with("key", OTHER_KEY);
    function("area").compile(&stranger);
    let bundle = exported(&stranger, "");
    assert_refused(&bundle, "not in JITKIT_CACHE_KEY_FILE");
    let rotated = machine().with("key", [KEY, OTHER_KEY].concat()).with("bundle", bundle);
    assert_eq!(rotated.json("cache import bundle")["entries"], 1);
}

#[test]
fn even_a_signed_bundle_writes_only_records_and_only_in_the_cache() {
    let (unit, key) = (function("area").unit.id().to_string(), "a".repeat(64));
    for address in [format!("../{key}"), format!("{unit}/../../x"), format!("/{unit}/{key}")] {
        assert_refused(&signed(&content(&address, b"code")), "malformed");
    }
    let content = content(&format!("{unit}/{key}"), b"code");
    assert_refused(&signed(&content[..content.len() - 3]), "malformed");
    let sandbox = machine().with("bundle", signed(&content));
    sandbox.assert_fails("cache import bundle", 1, "is damaged");
    assert!(!sandbox.path(&format!("cache/jitkit-cache/{unit}")).exists());
}

#[test]
fn a_bundle_cannot_expand_past_the_limit_unless_that_is_raised() {
    let sandbox = machine();
    ["a", "b"].into_iter().for_each(|it| drop(function(it).of_len(60_000).compile(&sandbox)));
    let other = machine().with("bundle", exported(&sandbox, ""));
    let other = other.with_var("JITKIT_CACHE_MAX_SIZE", "100KiB");
    other.assert_fails("cache import bundle", 1, "more than 100.0 KiB; --limit");
    assert!(!other.path("cache").exists());
    other.assert_fails("cache import bundle --limit 1M", 1, "some were evicted");
    assert_eq!(other.json("cache status")["entries"], 1);
}

#[test]
fn without_a_key_the_error_says_how_to_make_one() {
    let sandbox = machine().with_var("JITKIT_CACHE_KEY_FILE", "");
    sandbox.assert_fails("cache export bundle", 2, "jitkit cache keygen FILE");
    sandbox.assert_fails("cache import bundle", 2, "jitkit cache keygen FILE");
}

#[test]
fn an_export_never_replaces_a_key() {
    let sandbox = machine();
    sandbox.assert_fails("cache export key", 2, "holds a key");
    assert_eq!(fs::read_to_string(sandbox.path("key")).unwrap(), KEY);
}
