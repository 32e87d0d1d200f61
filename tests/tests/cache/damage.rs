//! Files that were changed or removed behind the cache's back.

use std::fs;
use std::path::Path;

use jitkit_tests::Report;

use crate::{read_through, sandbox};

/// Spoils the first of two entries, given the second. One compile must put all right.
fn check(spoil: impl Fn(&Path, &Path)) {
    for steps in ["size=1000 f g", "size=1000000 f g"] {
        let sandbox = sandbox();
        sandbox.run(steps);
        let [f, g] = sandbox.entries("cache").try_into().unwrap();
        spoil(&f, &g);

        let report = sandbox.run(steps);
        assert!(report.lines[0].starts_with("compiled: its entry is damaged"), "{report:?}");
        assert_eq!((report.counts(), report.log.len()), ((1, 1), 1), "{report:?}");
        let healed = sandbox.run(steps);
        assert_eq!((healed.counts(), healed.log.len()), ((0, 2), 0));
    }
}

fn set_len(path: &Path, len: u64) {
    fs::File::options().write(true).open(path).unwrap().set_len(len).unwrap();
}

#[test]
fn a_flipped_bit() {
    check(|entry, _| {
        let mut bytes = fs::read(entry).unwrap();
        bytes[500] ^= 4;
        fs::write(entry, bytes).unwrap();
    });
}

#[test]
fn a_truncated_or_empty_file() {
    check(|entry, _| set_len(entry, 700));
    check(|entry, _| set_len(entry, 0));
}

#[test]
fn a_foreign_file() {
    check(|entry, _| fs::write(entry, "#!/bin/sh\n".repeat(100)).unwrap());
}

#[cfg(unix)]
#[test]
fn a_huge_sparse_file() {
    check(|entry, _| set_len(entry, 3 << 30));
    check(|entry, _| set_len(entry, 200 << 30));
}

#[test]
fn a_misplaced_entry() {
    check(|entry, other| fs::write(entry, fs::read(other).unwrap()).unwrap());
}

#[test]
fn damage_to_every_file_at_once() {
    let sandbox = sandbox();
    sandbox.run("0..5");
    sandbox.files("cache").iter().for_each(|file| fs::write(file, "junk").unwrap());
    assert_eq!(sandbox.run("0..5").counts(), (5, 0));
    assert_eq!(sandbox.run("0..5").counts(), (0, 5));
}

#[test]
fn a_folder_that_vanishes_between_compiles_or_during_one_is_made_again() {
    // A compile holds its lock file open, and Windows may then refuse to remove the folder.
    let during = cfg!(unix).then_some("stall f");
    for steps in ["g pause f"].into_iter().chain(during) {
        let sandbox = sandbox();
        let mut child = sandbox.command(steps).spawn().unwrap();
        read_through(&mut child, "paused");
        fs::remove_dir_all(sandbox.path("cache")).unwrap();
        assert_eq!(Report::wait(child).log, [""; 0]);
        assert_eq!(sandbox.run("f").lines, ["loaded"]);
    }
}
