//! The fuzz targets, without a fuzzer.

use std::fs;
use std::path::Path;
use std::process::Command;

use jitkit_test_parsers::TARGETS;

use crate::{PROGRAM, command};

fn assert_succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Otherwise a change of format would leave the fuzzer outside the parser, finding nothing.
#[test]
fn every_target_accepts_its_seeds_and_refuses_pieces_of_them() {
    for target in TARGETS {
        assert_succeeds(command(PROGRAM).args(["seeds", target.name]));
    }
}

#[test]
fn inputs_that_once_showed_a_fault_no_longer_do() {
    let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings");
    for folder in fs::read_dir(findings).unwrap().map(Result::unwrap) {
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            assert_succeeds(
                command(PROGRAM).arg("replay").arg(folder.file_name()).arg(file.path()),
            );
        }
    }
}
