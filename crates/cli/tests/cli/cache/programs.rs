//! Backends that are separate programs, and `jitkit cache conformance`.

use std::env;
use std::process::Command;

use super::{function, machine};
use crate::sandbox::Sandbox;

const EXAMPLE: &str = include_str!("../../../../cache-remote/examples/sqlite_backend.py");

/// A machine with `program` as the backend of `toy://`.
fn with_backend(program: &str) -> Sandbox {
    let sandbox = machine().with("bin/source", program);
    // Another process writes the executable. A child that a parallel test forks could otherwise
    // inherit it open for writing, and running it would fail with "text file busy".
    let files = ["bin/source", "bin/jitkit-backend-toy"].map(|name| sandbox.path(name));
    assert!(Command::new("install").args(["-m", "755"]).args(files).status().unwrap().success());
    let path = format!("{}:{}", sandbox.path("bin").display(), env::var("PATH").unwrap());
    let url = format!("toy://ann:sesame@{}", sandbox.path("records.db").display());
    let sandbox = sandbox.with_var("PATH", &path).with_var("JITKIT_CACHE_REMOTE", &url);
    sandbox.with_var("JITKIT_CACHE_REMOTE_TIMEOUT", "30s")
}

fn rules_that_are(verdict: &str, sandbox: &Sandbox, options: &str) -> Vec<String> {
    let rows = sandbox.run(&format!("cache conformance --json {options}")).stdout;
    let rows: Vec<serde_json::Value> = serde_json::from_str(&rows).unwrap();
    let chosen = rows.iter().filter(|row| row["verdict"] == verdict);
    chosen.map(|row| row["rule"].as_str().unwrap().into()).collect()
}

#[test]
fn the_example_conforms_and_takes_uploads() {
    let sandbox = with_backend(EXAMPLE);
    assert_eq!(rules_that_are("passed", &sandbox, "").len(), 10);
    let without_writes = ["it answers", "a request ends when its time is up"];
    assert_eq!(rules_that_are("passed", &sandbox, "--read-only"), without_writes);
    function("tax").with_rate("1").compile(&sandbox);
    assert_eq!(sandbox.json("cache push")["uploaded"], 1);
    assert_eq!(sandbox.json("cache push")["already_present"], 1);
}

#[test]
fn a_backend_that_breaks_a_rule_is_told_which() {
    let sandbox = with_backend(&EXAMPLE.replace("REPLACE INTO", "INSERT OR IGNORE INTO"));
    assert_eq!(rules_that_are("failed", &sandbox, ""), ["a put replaces"]);
    let forgetful = with_backend("#!/bin/sh\necho 'hello 1 0'; yes 'absent 0'");
    forgetful.assert_fails("cache conformance", 1, "it breaks");
}

#[test]
fn any_url_can_be_checked_without_a_key() {
    let sandbox = Sandbox::new().with_var("JITKIT_CACHE_REMOTE_TIMEOUT", "30s");
    let url = format!("file://{}", sandbox.path("share").display());
    assert_eq!(rules_that_are("passed", &sandbox, &url).len(), 10);
    assert_eq!(rules_that_are("failed", &sandbox, &format!("{url}/not/mounted")), ["it answers"]);
    sandbox.assert_fails("cache conformance toy://", 2, "no jitkit-backend-toy on the PATH");
}

#[test]
fn a_program_that_hangs_dies_or_talks_nonsense_is_a_failing_remote() {
    for (script, symptom) in [
        ("sleep 600", "no whole answer within"),
        ("echo 'hello 1 0'; echo 'ok 4000000000'; sleep 600", "no whole answer within"),
        ("echo 'no module named x' >&2; exit 3", "no module named x"),
        ("echo 'Welcome!'; sleep 600", "nonsense"),
        ("cat /dev/zero", "nonsense"),
        ("echo 'hello 1 0'; echo 'maybe 0'; sleep 600", "nonsense"),
        ("echo 'hello 2 0'", "version 2"),
        ("printf 'error denied 10\\nwrong team'", "wrong team"),
        ("printf 'error denied 12\\nsesame is no'", "refuses this user"),
    ] {
        let timeout = if symptom.contains("within") { "300ms" } else { "30s" };
        let sandbox = with_backend(&format!("#!/bin/sh\n{script}"));
        let ran = sandbox.with_var("JITKIT_CACHE_REMOTE_TIMEOUT", timeout).run("cache status");
        let is_told = ran.stderr.contains(symptom) && !ran.stderr.contains("sesame");
        assert!(ran.status == 1 && is_told, "{script}: {ran:?}");
    }
}
