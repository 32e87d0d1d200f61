//! Dumps of samples, as `python -m jitkit.stats` writes them.

use std::fs;

use serde_json::json;

use super::jitkit_dump;
use crate::sandbox::Sandbox;

fn sampled() -> String {
    let row = |line, source, count| {
        json!({"type": "BINARY_OP (%)", "name": source, "reason": "not specialized",
               "file": "app.py", "line": line, "count": count})
    };
    let rows = [row(3, "cool = a % b", 10), row(7, "hot = '<script>\u{1b}' % b", 40)];
    let families = json!({"binary_op": {"hit": 50, "deferred": 50, "detailed": rows}});
    json!({"format": "jitkit-stats", "version": 2, "samples": 200, "families": families})
        .to_string()
}

#[test]
fn lines_come_hottest_first_and_samples_are_called_samples() {
    let expected = r"50 of 200 samples were in instructions that did not specialize or keep falling back.

samples  share  line
     40  20.0%  app.py:7  hot = '<script>\u{1b}' % b
                    40  BINARY_OP (%)  not specialized

1 more; `--all` lists them.

Samples by family

family     steady              lost  hit  deferred
binary_op   50.0%  █████░░░░░    50   50        50
";
    assert_eq!(Sandbox::new().with("dump", sampled()).stdout("stats show dump --top 1"), expected);
}

#[test]
fn samples_stay_samples_when_summed_and_saved() {
    let sandbox = Sandbox::new().with("all/a", sampled()).with("all/b", sampled());
    let saved = sandbox.stdout("stats show all --json");
    let moved = sandbox.with("saved", saved).stdout("stats diff all/a saved");
    assert!(moved.starts_with("The figures are samples: of 200 before, and 400 after."), "{moved}");
}

#[test]
fn samples_and_counts_do_not_mix() {
    let sandbox = Sandbox::new().with("all/a", sampled()).with("all/b", jitkit_dump(json!({})));
    sandbox.assert_fails("stats show all", 1, "both samples and counts");
    sandbox.assert_fails("stats diff all/a all/b", 2, "cannot be compared");
    sandbox.assert_fails("stats show all/b --html page", 2, "needs a dump of samples");
}

#[test]
fn the_page_never_replaces_a_dump_that_was_read() {
    let sandbox = Sandbox::new().with("all/a", sampled());
    for input in ["all/a", "all"] {
        let ran = sandbox.run(&format!("stats show {input} --html all/a"));
        assert!(ran.status == 2 && ran.stderr.contains("is one of the inputs"), "{ran:?}");
        assert_eq!(fs::read_to_string(sandbox.path("all/a")).unwrap(), sampled());
    }
    sandbox.stdout("stats show all --html a");
    assert!(fs::read_to_string(sandbox.path("a")).unwrap().starts_with("<!doctype html>"));
}
