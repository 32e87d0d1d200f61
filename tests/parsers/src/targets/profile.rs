//! A profile of `jitkit-memprof`: read, written again, merged, compared, and shown as text and as a page.

use jitkit_memprof::{Profile, Table};

use super::command::Folder;

const SAMPLE: &[u8] = include_bytes!("../../../../crates/memprof/tests/samples/profile-v1.json");
const WITH_OWNERS: &[u8] =
    include_bytes!("../../../../crates/memprof/tests/samples/profile-v1-with-owners.json");

/// A few bytes may state millions of rows, and showing them would take all the fuzzer's time.
const MAX_ROWS: usize = 1_000;

pub(super) fn run(input: &[u8]) -> bool {
    let Ok(profile) = Profile::from_json(&String::from_utf8_lossy(input)) else { return false };
    assert_eq!(Profile::from_json(&profile.to_json()).expect("our own profile"), profile);

    let mut doubled = profile.clone();
    doubled.merge(profile.clone());
    assert_eq!(doubled.tables().len(), profile.tables().len(), "a function is not itself");
    if profile.tables().iter().flat_map(Table::listing).nth(MAX_ROWS).is_some() {
        return true;
    }
    let is_all_abridged = profile.tables().iter().all(|table| table.function().is_abridged());
    assert!(is_all_abridged || !doubled.report().to_string().is_empty());

    // For a function without text the command opens the file that is named, which could be any.
    doubled.add_missing_source(|_| vec!["pass".into()]);
    let folder = Folder::new().with("profile", doubled.to_json().as_bytes());
    assert!(folder.jitkit("memprof show @profile --html"));
    assert!(folder.jitkit("memprof diff @profile @profile"));
    true
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let (line, count) = (u32::MAX - 1, u64::MAX);
    let largest = format!(
        r#"{{"format": "jitkit-memprof", "version": 1, "functions": [
        {{"name": "f", "file": "m", "first_line": {line}, "source": ["a", "b"], "lines": [
        {{"line": {line}, "hits": {count}, "allocated": {count}, "freed": 0, "peak": {count}}}]}}]}}"#
    );
    vec![SAMPLE.into(), WITH_OWNERS.into(), largest.into()]
}
