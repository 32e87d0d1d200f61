//! Disks that are full, read-only, or someone else's.

use std::os::unix::fs::chown;
use std::process::Command;
use std::{env, fs};

use jitkit_tests::{Report, Sandbox, not_run};

use crate::{TOYC, sandbox};

/// The words that start the toy compiler, for a shell to split.
fn toyc() -> String {
    format!("{} {TOYC}", env::var("JITKIT_TEST_RUNNER").unwrap_or_default())
}

/// Runs a shell script in which `$0` is the toy compiler, with mounts that only it sees.
fn with_own_mounts(sandbox: &Sandbox, script: &str) -> Option<Report> {
    let unshare = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, &toyc()]);
        sandbox.confine(command)
    };
    if !unshare("mount -t tmpfs none home").output().is_ok_and(|it| it.status.success()) {
        not_run("it needs `unshare` and user namespaces, to mount a small or a read-only disk");
        return None;
    }
    Some(Report::of(&mut unshare(script)))
}

#[test]
fn on_a_volume_smaller_than_the_limit_old_entries_make_room() {
    let script = "mkdir cache; mount -t tmpfs -o size=1m none cache
        $0 size=100000 0..30 > /dev/null
        $0 size=2000000 huge
        $0 size=100000 25..30 0";
    let Some(report) = with_own_mounts(&sandbox(), script) else { return };
    assert_eq!(report.counts(), (2, 5));
    assert!(matches!(&*report.log, [line] if line.contains("m.huge")), "{report:?}");
}

#[test]
fn a_full_disk_costs_one_warning_leaves_nothing_behind_and_heals() {
    let sandbox = sandbox();
    let script = "mkdir cache; mount -t tmpfs -o size=1m none cache
        $0 size=100000 old
        head -c 900000 /dev/zero > cache/filler
        $0 size=100000 old size=200000 f g
        ls cache/jitkit-cache/tmp cache/jitkit-cache/locks | grep -c '^[0-9a-z-]*.$' || true
        rm cache/filler
        $0 size=100000 f f";
    let Some(report) = with_own_mounts(&sandbox, script) else { return };
    let new = "compiled: first time";
    assert_eq!(report.lines, [new, "loaded", new, new, "0", new, "loaded"]);
    assert!(matches!(&*report.log, [line] if line.contains("No space left")), "{report:?}");
}

#[test]
fn a_file_size_limit_does_not_kill_the_compiler() {
    // qemu writes a file of its own at the start, and the smaller limits would kill it.
    let is_emulated = env::var_os("JITKIT_TEST_RUNNER").is_some();
    for blocks in if is_emulated { vec![16] } else { vec![0, 1, 8] } {
        let (sandbox, mut command) = (sandbox(), Command::new("sh"));
        command.args(["-c", &format!("ulimit -f {blocks}; exec $0 f g"), &toyc()]);
        let report = Report::of(&mut sandbox.confine(command));
        assert_eq!((report.counts(), report.log.len()), ((2, 0), 1), "{report:?}");
    }
}

#[test]
fn where_nothing_is_writable_entries_still_load_and_the_rest_compiles() {
    let sandbox = sandbox();
    sandbox.run("f");
    Report::of(sandbox.command("g").env_remove("JITKIT_CACHE_DIR"));
    let before = sandbox.files("");
    let script = "mount --bind . .; mount -o remount,bind,ro $PWD; $0 f g h h";
    let Some(report) = with_own_mounts(&sandbox, script) else { return };
    assert_eq!(report.lines, ["loaded", "loaded", "compiled: first time", "compiled: first time"]);
    assert!(matches!(&*report.log, [line] if line.contains("not saved")), "{report:?}");
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn a_read_only_folder_is_read_and_the_next_locator_takes_the_writes() {
    let sandbox = sandbox();
    sandbox.run("f");
    let script = "mount --bind cache cache; mount -o remount,bind,ro cache; $0 f g g";
    let Some(report) = with_own_mounts(&sandbox, script) else { return };
    assert_eq!(report.lines, ["loaded", "compiled: first time", "loaded"]);
    assert_eq!([sandbox.entries("cache").len(), sandbox.entries("home").len()], [1, 1]);
}

#[test]
fn another_users_entry_or_folder_is_not_loaded() {
    let sandbox = sandbox();
    sandbox.run("f");
    if chown(&sandbox.entries("cache")[0], Some(12_345), None).is_err() {
        return not_run("it needs root, to give a file to another user");
    }
    assert!(sandbox.run("f").lines[0].ends_with("another user owns it"));

    chown(sandbox.path("cache/jitkit-cache"), Some(12_345), None).unwrap();
    fs::write(sandbox.path("m.toy"), "").unwrap();
    let report = sandbox.run("f source=m.toy g h");
    assert_eq!(report.counts(), (3, 0));
    assert!(matches!(&*report.log, [line] if line.contains("is not trusted")), "{report:?}");
}
