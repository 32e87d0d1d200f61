//! The short form of `cargo xtask stress`, and proof that its checks can fail.

#![cfg(target_os = "linux")]

// Not through `jitkit-tests`, which would bring the clients of Redis and S3.
#[path = "../../src/not_run.rs"]
#[expect(unreachable_pub, reason = "there it is public")]
mod not_run;

use std::process::Command;

/// Whether the check passed, and what it said; or `None` if this machine cannot run it.
fn stress(args: &str) -> Option<(bool, String)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jitkit-stress"));
    let output = command.args(args.split(' ')).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.code() == Some(3) {
        not_run::not_run(complaint.trim());
        return None;
    }
    Some((output.status.success(), complaint))
}

#[track_caller]
fn holds(args: &str) {
    let Some((passed, complaint)) = stress(args) else { return };
    assert!(passed && complaint.is_empty(), "{complaint}");
}

#[track_caller]
fn catches(args: &str, symptom: &str) {
    let Some((passed, complaint)) = stress(args) else { return };
    assert!(!passed && complaint.contains(symptom), "{complaint}");
}

#[test]
fn the_cache_holds_under_kills_damage_forks_and_a_clock_set_back() {
    holds("storm");
}

#[test]
fn the_cache_holds_on_a_disk_that_also_fills() {
    holds("storm --full-disk --seed 1");
}

#[test]
fn the_cache_holds_when_each_file_operation_fails_in_turn() {
    holds("inject");
}

#[test]
fn two_users_share_a_folder_in_turn_and_in_a_storm() {
    holds("group");
    holds("storm --two-users --seed 2");
}

#[test]
fn machines_share_through_a_troubled_remote_and_spoilt_bundles() {
    holds("share");
}

#[test]
fn a_wrong_payload_is_caught() {
    catches("share --plant forgotten-dependency", "wrong payload");
    catches("storm --plant forgotten-dependency", "wrong payload");
    catches("inject --plant forgotten-dependency", "wrong payload");
}

#[test]
fn a_hang_is_caught() {
    catches("storm --plant leaked-lock --patience 2", "hangs");
}

#[test]
fn a_panic_on_a_rare_path_is_caught() {
    catches("storm --full-disk --plant panic", "planted");
    catches("inject --plant panic", "a panic reached the compiler");
}

#[test]
fn a_leftover_is_caught() {
    catches("inject --plant litter", "leftovers after gc");
}

#[test]
fn a_cache_that_keeps_nothing_is_caught() {
    catches("inject --plant amnesia", "does not heal");
    catches("group --plant amnesia", "is a miss");
    catches("share --plant amnesia", "entries stay marked");
}
