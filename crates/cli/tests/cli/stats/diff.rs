//! What `stats diff` puts first, and when it fails a build.

use serde_json::json;

use super::jitkit_dump;
use crate::sandbox::Sandbox;

fn runs() -> Sandbox {
    let before = json!({
        "cold": {"hit": 2},
        "hot": {"hit": 800, "miss": 200, "failure_kinds": {"steady": 1}},
        "longer": {"hit": 10},
        "same": {"hit": 5},
    });
    let after = json!({
        "cold": {"miss": 2},
        "hot": {"hit": 700, "miss": 300, "failure_kinds": {"steady": 1, "property": 7}},
        "longer": {"hit": 10_000},
        "new": {"miss": 30},
        "same": {"hit": 5},
    });
    Sandbox::new().with("a", jitkit_dump(before)).with("b", jitkit_dump(after))
}

#[test]
fn the_move_that_cost_the_most_hits_comes_first() {
    let overview = "\
family  before   after  points  hits gained
hot      80.0%   70.0%   -10.0         -100
new          -    0.0%       -          -30
cold    100.0%    0.0%  -100.0           -2
longer  100.0%  100.0%    +0.0            0

";
    let shown = runs().stdout("stats diff a b");
    assert!(shown.starts_with(overview), "{shown}");
    assert!(shown.contains("+7  property") && !shown.contains("steady"), "{shown}");
}

#[test]
fn only_a_fall_past_the_threshold_exits_1() {
    for (args, status) in [
        ("a b", 0),
        ("a b --threshold 99", 1),
        ("a b --threshold 10 --min-executions 3", 0),
        ("a b --threshold 9.9 --min-executions 3", 1),
        ("a b --threshold 0 --family new", 0),
        ("b a --threshold 0", 0),
    ] {
        assert_eq!(runs().run(&format!("stats diff {args}")).status, status, "{args}");
    }
}

#[test]
fn a_failed_gate_still_prints_its_report_and_names_the_family() {
    let ran = runs().run("stats diff a b --threshold 50 --json");
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(report["moves"][2]["past_threshold"], true);
    assert_eq!(ran.stderr, "error: cold: the hit ratio fell 100.00 points, past --threshold\n");
}

#[test]
fn a_gate_that_compares_nothing_does_not_pass() {
    let sandbox = runs().with("empty", jitkit_dump(json!({})));
    sandbox.assert_fails("stats diff a empty --threshold 1", 1, "counted nothing");
    sandbox.assert_fails("stats diff a b --family same --family hto --threshold 1", 2, "hto");
}
