//! Functions that came with no source.

use serde_json::{Value, json};

use super::{holding, line};
use crate::sandbox::Sandbox;

const FIVE_LINES: &str = "one\ntwo\nthree\nfour\nfive\n";

/// Starts at line 2 of `app.py`, and was measured at line 3.
fn sourceless(last_line: Option<u32>) -> Sandbox {
    holding(json!({
        "name": "f", "file": "app.py", "first_line": 2, "last_line": last_line,
        "lines": [line(3, 8, 0, 8)],
    }))
}

/// The first and last word of each row.
fn rows(sandbox: &Sandbox) -> Vec<String> {
    let ends = |row: &str| {
        let mut words = row.split_whitespace().filter(|word| !word.starts_with('█'));
        let number = words.next().unwrap();
        let text = words.next_back().filter(|&word| word != "B");
        text.map_or(number.into(), |text| format!("{number} {text}"))
    };
    sandbox.stdout("memprof show p.json").lines().skip(3).map(ends).collect()
}

#[test]
fn the_text_runs_through_the_stated_or_else_the_last_measured_line() {
    let shown = |last_line| rows(&sourceless(last_line).with("app.py", FIVE_LINES));
    assert_eq!(shown(None), ["2 two", "3 three"]);
    assert_eq!(shown(Some(4)), ["2 two", "3 three", "4 four"]);
    assert_eq!(shown(Some(6)), ["2 two", "3 three", "4 four", "5 five", "6"]);
}

#[test]
fn a_mark_crlf_and_another_code_page_are_tolerated() {
    let sandbox = holding(json!({
        "name": "f", "file": "app.py", "first_line": 1, "lines": [line(2, 8, 0, 8)],
    }));
    let sandbox = sandbox.with("app.py", b"\xef\xbb\xbfone\r\ncaf\xe9\r\n");
    assert_eq!(rows(&sandbox), ["1 one", "2 caf\u{fffd}"]);
}

#[test]
fn a_file_that_is_absent_short_huge_or_a_folder_leaves_line_numbers_alone() {
    for sandbox in [
        sourceless(Some(4)),
        sourceless(Some(4)).with("app.py", "one\ntwo\n"),
        sourceless(Some(4)).with("app.py", FIVE_LINES.to_owned() + &"x".repeat(16 << 20)),
        sourceless(Some(4)).with("app.py/inner", FIVE_LINES),
    ] {
        assert_eq!(rows(&sandbox), ["2", "3", "4"]);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_not_waited_for() {
    let sandbox = sourceless(None);
    let made = std::process::Command::new("mkfifo").arg(sandbox.path("app.py")).status();
    assert!(made.unwrap().success());
    assert_eq!(rows(&sandbox), ["3"]);
}

#[test]
fn the_page_gains_the_text_and_the_json_does_not() {
    let sandbox = sourceless(None).with("app.py", FIVE_LINES);
    assert!(sandbox.stdout("memprof show p.json --html").contains("three"));
    assert_eq!(sandbox.json("memprof show p.json")["functions"][0]["source"], Value::Array(vec![]));
}
