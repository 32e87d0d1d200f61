//! `jitkit cache list`.

use std::fs;
use std::time::SystemTime;

use jitkit_cache::{Key, Unit};

use super::{Function, function, listed, machine, set_days_unused};

#[test]
fn each_filter_narrows_the_list() {
    let sandbox = machine();
    function("area").with_rate("1").compile(&sandbox);
    function("large").of_len(20_000).compile(&sandbox);
    set_days_unused(function("old").compile(&sandbox), 10);
    Function { unit: Unit::new("other", "", "volume"), ..function("") }.compile(&sandbox);
    for (options, expected) in [
        ("", "area large old volume"),
        ("--unit AR", "area large"),
        ("--compiler other", "volume"),
        ("--older-than 1week", "old"),
        ("--newer-than 1d", "area large volume"),
        ("--larger-than 10k", "large"),
        ("--smaller-than 10k --unit ar", "area"),
    ] {
        assert_eq!(listed(&sandbox, options).join(" "), expected, "{options}");
    }
}

#[test]
fn the_json_of_an_entry_has_its_names_size_and_times() {
    let (sandbox, area) = (machine(), function("area"));
    let file = fs::metadata(area.compile(&sandbox)).unwrap();
    let entry = sandbox.json("cache list")["entries"][0].take();
    assert_eq!([&entry["compiler"], &entry["signature"]], ["toy", "(f64)"]);
    assert_eq!(entry["unit_id"], area.unit.id().as_str());
    assert_eq!(entry["key"], Key::new(&area.unit, &area.inputs).to_string());
    assert_eq!(entry["bytes"], file.len());
    let used = file.modified().unwrap().duration_since(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(entry["last_used"], used.as_secs());
    assert!(entry["compile_seconds"].is_f64());
}

#[test]
fn looking_does_not_count_as_a_use() {
    let sandbox = machine();
    set_days_unused(function("old").compile(&sandbox), 10);
    for args in ["status", "list", "explain old", "verify", "export bundle"] {
        sandbox.stdout(&format!("cache {args}"));
    }
    assert!(sandbox.stdout("cache list").contains("10 days ago"));
}

#[test]
fn names_and_inputs_cannot_steer_the_terminal() {
    let sandbox = machine().with_var("CLICOLOR_FORCE", "1");
    let first = function("a\x1b[2J\u{202e}");
    first.compile(&sandbox);
    Function { inputs: first.inputs.clone().with("\x1b[2J", "\u{202e}"), ..first }
        .compile(&sandbox);
    for args in ["list", "list --json", r"explain a\u{1b}[2J", "explain geo --json"] {
        let text = sandbox.stdout(&format!("cache {args}"));
        assert!(text.contains("202e") && !text.contains("\x1b[2J") && !text.contains('\u{202e}'));
    }
}
