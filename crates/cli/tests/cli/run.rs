//! `jitkit run`, on shell scripts that write to the journal as the cache does. The wheel's tests
//! run it on Numba.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const LOADED: &str = "loaded\t1500000\tm.f(int64)\t\n";
const COMPILED: &str = "compiled\t9\tm.g()\trate changed\n";
const UNCACHABLE: &str = "uncachable\t0\tm.h()\tit holds an address\n";

fn reporting(lines: &[&str], then: &str) -> Sandbox {
    let script = format!("cat lines >> \"$JITKIT_RUN_JOURNAL\"; {then}");
    Sandbox::new().with("lines", lines.concat()).with("script", script)
}

#[test]
fn the_summary_follows_on_standard_error_and_the_output_is_the_commands() {
    let lines = [LOADED, COMPILED, "from\ta later release\n", UNCACHABLE, LOADED];
    let ran = reporting(&lines, "echo $JITKIT_NUMBA $1").run("run -- sh script --json");
    assert_eq!((ran.status, &*ran.stdout), (0, "all --json\n"));
    let summary = "compiled  why\nm.g()     rate changed\n\n\
                   uncachable  why\nm.h()       it holds an address\n\n\
                   jitkit: 2 loaded, saving 3.0s; 1 compiled; 1 uncachable\n";
    assert_eq!(ran.stderr, summary);
}

#[test]
fn json_can_go_to_a_file() {
    let sandbox = reporting(&[LOADED, COMPILED], "");
    sandbox.stdout("run --json -o summary -- sh script");
    let summary: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("summary")).unwrap()).unwrap();
    let row = json!({"overload": "m.g()", "outcome": "compiled", "reason": "rate changed"});
    assert_eq!((&summary["saved_seconds"], &summary["not_loaded"]), (&json!(1.5), &json!([row])));
}

#[test]
fn the_flag_fails_on_any_compile_and_on_nothing_to_check() {
    for (lines, strict, lenient) in [
        (&[LOADED][..], 0, 0),
        (&[LOADED, COMPILED], 1, 1),
        (&[LOADED, UNCACHABLE], 1, 0),
        (&[], 1, 1),
    ] {
        let status = |flags| reporting(lines, "").run(&format!("run {flags} -- sh script")).status;
        let flags = ["", "--fail-on-compile", "--fail-on-compile --allow-uncachable"];
        assert_eq!(flags.map(status), [0, strict, lenient], "{lines:?}");
    }
}

#[test]
fn an_upload_that_never_arrived_is_reported_and_fails_the_run() {
    let [first, second, arrived] =
        ["uploading\t0\tm.g()\t01\n", "uploading\t0\tm.g()\t02\n", "uploaded\t0\tm.g()\t01\n"];
    assert_eq!(reporting(&[COMPILED, first, arrived], "").run("run -- sh script").status, 0);
    let lossy = reporting(&[COMPILED, first, second, arrived], "");
    lossy.assert_fails("run -- sh script", 1, "; 1 not uploaded");
    lossy.assert_fails("run -- sh script", 1, "jitkit cache push");
}

#[test]
fn the_flag_keeps_the_command_from_saving() {
    let sandbox = reporting(&[LOADED], "echo mode $JITKIT_CACHE");
    let modes = ["", "--fail-on-compile"].map(|it| sandbox.run(&format!("run {it} -- sh script")));
    assert_eq!(modes.map(|it| it.stdout.contains("mode read-only")), [false, true]);
}

#[test]
fn a_command_that_fails_early_is_not_told_to_install_anything() {
    let blames = |end| reporting(&[], end).run("run -- sh script").stderr.contains("needs jitkit");
    assert_eq!([blames("exit 0"), blames("exit 3")], [true, false]);
}

#[test]
fn a_failure_of_the_command_comes_first() {
    for (end, status) in [("exit 7", 7), ("kill -9 $$", 137)] {
        let ran = reporting(&[COMPILED], end).run("run --fail-on-compile -- sh script");
        assert!(ran.status == status && ran.stderr.contains("1 compiled"), "{ran:?}");
    }
}

#[test]
fn a_request_to_end_reaches_the_command_and_there_is_still_a_summary() {
    let sandbox = reporting(&[LOADED], "sleep 1; echo started; exec sleep 600");
    let mut command = sandbox.command("run -- sh script");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(143));
    assert!(String::from_utf8_lossy(&output.stderr).contains("1 loaded"));
}

#[test]
fn a_program_that_is_not_there_is_wrong_use() {
    let (status, message) = match std::env::var_os("JITKIT_TEST_RUNNER") {
        // Under qemu, `posix_spawn` cannot tell of a failed `exec`, and the child exits instead.
        Some(_) => (127, "failed before anything used the cache"),
        None => (2, "cannot run \"no-such-program\""),
    };
    Sandbox::new().assert_fails("run -- no-such-program", status, message);
}

#[test]
fn wrong_use_runs_nothing() {
    let sandbox = || reporting(&[], "touch ran");
    for (sandbox, arguments, message) in [
        (sandbox(), "run -o no/folder -- sh script", "cannot write no/folder"),
        (sandbox().with_var("JITKIT_CACHE", "off"), "run -- sh script", "JITKIT_CACHE is off"),
        (sandbox().with_var("JITKIT_LOG", "loud"), "run -- sh script", "JITKIT_LOG"),
    ] {
        sandbox.assert_fails(arguments, 2, message);
        assert!(!sandbox.path("ran").exists());
    }
}
