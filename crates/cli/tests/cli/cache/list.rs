//! `jitkit cache list`.

use jitkit_cache::Unit;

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
