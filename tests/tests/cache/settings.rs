//! The environment, and sources, decide where entries go and what is said about them.

use std::fs;

use jitkit_cache::journal::{self, Line, Outcome};
use jitkit_tests::Report;

use crate::sandbox;

#[test]
fn a_second_process_loads_in_silence_and_info_says_why() {
    let sandbox = sandbox();
    assert_eq!(sandbox.run("f").log, [""; 0]);
    let report = Report::of(sandbox.command("f size=5 f").env("JITKIT_LOG", "info"));
    assert!(report.log[0].starts_with("jitkit: m.f: loaded"), "{report:?}");
    assert_eq!(report.log[1..], ["jitkit: m.f: recompiled, size changed"]);
}

#[test]
fn the_journal_of_a_run_has_a_line_for_each_overload_even_if_nothing_is_saved() {
    let sandbox = sandbox();
    fs::write(sandbox.path("journal"), "").unwrap();
    for mode in ["on", "on", "off"] {
        Report::of(
            sandbox.command("a\tb").env(journal::VARIABLE, "journal").env("JITKIT_CACHE", mode),
        );
    }
    let text = fs::read_to_string(sandbox.path("journal")).unwrap();
    let lines = text.lines().filter_map(Line::parse).map(|it| (it.outcome, it.overload, it.reason));
    let expected = [
        (Outcome::Compiled, "m.a b", "first time"),
        (Outcome::Loaded, "m.a b", ""),
        (Outcome::Compiled, "m.a b", "the cache is off"),
    ];
    assert_eq!(lines.collect::<Vec<_>>(), expected);
}

#[test]
fn read_only_loads_and_saves_nothing() {
    let sandbox = sandbox();
    sandbox.run("f");
    for _ in 0..2 {
        let mut command = sandbox.command("f g");
        let report = Report::of(command.env("JITKIT_CACHE", "read-only").env("JITKIT_LOG", "info"));
        assert!(report.log[0].starts_with("jitkit: m.f: loaded"), "{report:?}");
        assert_eq!(report.log[1..], ["jitkit: m.g: compiled, first time"]);
    }
}

#[test]
fn off_neither_reads_nor_writes() {
    let sandbox = sandbox();
    sandbox.run("f");
    let before = sandbox.files("");
    let report = Report::of(sandbox.command("f g").env("JITKIT_CACHE", "off"));
    assert_eq!(report.lines, ["compiled: the cache is off"; 2]);
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn a_bad_setting_stops_the_program_with_its_name() {
    let output = sandbox().command("f").env("JITKIT_CACHE_MAX_SIZE", "big").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&output.stderr).starts_with("JITKIT_CACHE_MAX_SIZE is \"big\"")
    );
}

#[test]
fn read_only_folders_serve_hits_and_are_never_written_to() {
    let sandbox = sandbox();
    for (folder, function) in [("a", "f"), ("b", "g")] {
        Report::of(sandbox.command(function).env("JITKIT_CACHE_DIR", folder));
    }
    let before = [sandbox.files("a"), sandbox.files("b")];
    let list = std::env::join_paths(["a", "typo", "b"]).unwrap();
    let report = Report::of(sandbox.command("f g h").env("JITKIT_CACHE_READ_ONLY", list));
    assert_eq!(report.lines, ["loaded", "loaded", "compiled: first time"]);
    assert_eq!(report.log, ["jitkit: warning: the read-only folder typo holds no cache"]);
    assert_eq!([sandbox.files("a"), sandbox.files("b")], before);
}

#[test]
fn an_edited_source_is_a_miss_and_the_earlier_text_a_hit_wherever_it_lies() {
    let sandbox = sandbox();
    let run = |path: &str, text: &str| {
        fs::write(sandbox.path(path), text).unwrap();
        sandbox.run(&format!("source={path} f")).lines.concat()
    };
    assert_eq!(run("m.toy", "one"), "compiled: first time");
    assert_eq!(run("m.toy", "two"), "compiled: source_stamp changed");
    assert_eq!(run("moved.toy", "one"), "loaded");
}

// Windows finds the user's folder without asking the environment, so a test cannot move it.
#[cfg(unix)]
#[test]
fn the_root_is_the_users_choice_then_in_tree_if_asked_for_then_user_wide() {
    for (chosen, steps, root) in
        [("cache", "in-tree ", "cache"), ("", "in-tree ", "src"), ("", "", "home")]
    {
        let sandbox = sandbox();
        fs::create_dir(sandbox.path("src")).unwrap();
        fs::write(sandbox.path("src/m.toy"), "").unwrap();
        let mut command = sandbox.command(&format!("{steps}source=src/m.toy f"));
        Report::of(command.env("JITKIT_CACHE_DIR", chosen));
        assert_eq!([sandbox.entries(root).len(), sandbox.entries("").len()], [1, 1], "{root}");
    }
}
