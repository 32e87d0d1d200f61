//! A dump of `jitkit-stats`: read by the library, and shown and compared by the command.

use jitkit_stats::Snapshot;

use super::command::Folder;

const SAMPLE: &[u8] = include_bytes!("../../../../crates/stats/tests/samples/dump-v1.json");

pub(super) fn run(input: &[u8]) -> bool {
    if let Ok(snapshot) = Snapshot::from_dump(&String::from_utf8_lossy(input)) {
        assert_eq!(Snapshot::from_dump(&snapshot.to_dump()).expect("our own dump"), snapshot);
    }
    show_and_compare(input, SAMPLE)
}

/// Whatever can be read must also be fit for each kind of report.
pub(super) fn show_and_compare(input: &[u8], other: &[u8]) -> bool {
    let folder = Folder::new().with("input", input).with("other", other);
    let is_shown = folder.jitkit("stats show @input --all");
    if is_shown {
        assert!(folder.jitkit("stats diff @other @input --all --markdown"));
        assert!(folder.jitkit("stats diff @input @other --json"));
    }
    is_shown
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let largest = format!(r#"{{"families": {{"call": {{"hit": {0}, "miss": {0}}}}}}}"#, u64::MAX);
    vec![SAMPLE.into(), [b"\xef\xbb\xbfa banner\r\n", SAMPLE].concat(), largest.into()]
}
