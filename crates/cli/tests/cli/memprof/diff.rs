//! `jitkit memprof diff`.

use super::{retaining, sample};
use crate::sandbox::Sandbox;

/// From 10 MiB to 12, through a line that was added above the other, in another checkout.
fn two_runs() -> Sandbox {
    Sandbox::new()
        .with("a.json", retaining("/old/app.py", &[("load()", 10)]))
        .with("b.json", retaining("/new/app.py", &[("leak()", 2), ("load()", 10)]))
        .with("old.json", sample())
}

#[test]
fn it_lists_the_totals_and_only_the_lines_that_moved() {
    let expected = [
        "                   before     after    change",
        "the peak         10.0 MiB  12.0 MiB  +2.0 MiB",
        "retained memory  10.0 MiB  12.0 MiB  +2.0 MiB",
        "",
        "retained   at peak      peak  allocated  line      source",
        "+2.0 MiB  +2.0 MiB  +2.0 MiB   +2.0 MiB  app.py:1  leak()",
    ];
    assert_eq!(Vec::from_iter(two_runs().stdout("memprof diff a.json b.json").lines()), expected);
}

#[test]
fn growth_fails_only_past_every_threshold() {
    let sandbox = two_runs();
    for passing in ["20%", "2MiB", "1% --threshold 5MiB"] {
        sandbox.stdout(&format!("memprof diff a.json b.json --threshold {passing}"));
    }
    sandbox.stdout("memprof diff b.json a.json --threshold 0");
    for (failing, message) in [
        ("19%", "the peak grew by 2.0 MiB"),
        ("1MiB --threshold 1%", "retained memory grew"),
        ("0 --only retained", "retained memory grew"),
    ] {
        let ran = sandbox.run(&format!("memprof diff a.json b.json --threshold {failing}"));
        assert!(ran.status == 1 && ran.stderr.contains(message), "{failing}: {}", ran.stderr);
        assert_eq!(ran.stderr.contains("peak"), !failing.contains("--only"));
    }
    sandbox.assert_fails("memprof diff a.json b.json --threshold lots", 2, "such as 10%");
}

#[test]
fn a_profile_with_no_totals_is_compared_but_passes_no_gate() {
    let sandbox = two_runs();
    assert!(sandbox.stdout("memprof diff old.json b.json").contains("leak()"));
    sandbox.assert_fails("memprof diff old.json b.json --threshold 5%", 1, "old.json has no peak");
}
