//! Merging, the listing and the JSON.

use serde_json::json;

use super::{holding, made_of, profile, sample};
use crate::sandbox::Sandbox;

#[test]
fn files_merge_into_annotated_source() {
    let sandbox = Sandbox::new().with("a", sample()).with("b", sample());
    let text = sandbox.stdout("memprof show a b --precision 2");
    let row = text.lines().find(|it| it.contains("load()")).unwrap();
    let row = row.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(row, "2 2 9.77 KiB 1.95 KiB +7.81 KiB 4.39 KiB ██████████ x = load()");
}

#[test]
fn the_json_is_a_profile_that_shows_as_its_parts_do() {
    let sandbox = holding(made_of("other")).with("a", sample());
    let merged = sandbox.stdout("memprof show a a p.json --json");
    let sandbox = sandbox.with("merged", merged);
    assert_eq!(sandbox.stdout("memprof show merged"), sandbox.stdout("memprof show a a p.json"));
}

#[test]
fn nothing_printed_steers_a_terminal_and_the_json_loses_nothing() {
    let name = "a\u{1b}[2J\u{9b}\u{202e}b";
    let sandbox = holding(made_of(name));
    for form in ["", "--json", "--html"] {
        let mut command = sandbox.command(&format!("memprof show p.json {form}"));
        let text = String::from_utf8(command.env("CLICOLOR_FORCE", "1").output().unwrap().stdout);
        let text = text.unwrap();
        assert!(text.contains("[2J") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text}");
    }
    assert_eq!(sandbox.json("memprof show p.json")["functions"][0]["name"], json!(name));
}

#[test]
fn a_profile_of_nothing_says_so() {
    let sandbox = Sandbox::new().with("a", profile(&[]));
    for args in ["memprof show a", "memprof show a --html"] {
        assert!(sandbox.stdout(args).contains("No function was measured."), "{args}");
    }
}

#[test]
fn wrong_use_exits_2() {
    let sandbox = Sandbox::new().with("a", sample());
    for (args, message) in [
        ("", "<FILE>"),
        ("a absent", "cannot read absent"),
        ("a --json --html", "cannot be used with"),
        ("a --precision 13", "0..=12"),
        ("a -o absent/out", "cannot write absent/out"),
    ] {
        sandbox.assert_fails(&format!("memprof show {args}"), 2, message);
    }
}
