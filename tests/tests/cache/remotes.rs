//! Several "machines", each a sandbox with a folder of its own, that share one remote.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::process::Command;

use jitkit_cache::Keyring;
use jitkit_test_servers::{Minio, Pace, Redis, Relay, Web};
use jitkit_tests::{Report, Sandbox};
use tempfile::TempDir;

use crate::{read_through, sandbox};

type Variables = Vec<(&'static str, String)>;

struct Machine {
    sandbox: Sandbox,
    variables: Variables,
}

impl Machine {
    fn new(variables: &Variables) -> Self {
        Self::with_key(variables, 1)
    }

    fn with_key(variables: &Variables, key: u8) -> Self {
        let sandbox = sandbox();
        fs::write(sandbox.path("key"), Keyring::ed25519([key; 32]).to_text()).unwrap();
        Self { sandbox, variables: variables.clone() }
    }

    fn reader(variables: &Variables) -> Self {
        let machine = Self::new(variables);
        let public = Keyring::ed25519([1; 32]).public().unwrap();
        fs::write(machine.sandbox.path("key"), public.to_text()).unwrap();
        machine
    }

    fn unsent(&self) -> usize {
        self.sandbox.files("cache/jitkit-cache/unsent").len()
    }

    fn command(&self, steps: &str) -> Command {
        let mut command = self.sandbox.command(steps);
        // A busy test machine must not pass for a slow server.
        command.env("JITKIT_CACHE_KEY_FILE", "key").env("JITKIT_CACHE_REMOTE_TIMEOUT", "60s");
        command.envs(self.variables.iter().cloned());
        command
    }

    fn run(&self, steps: &str) -> Report {
        Report::of(&mut self.command(steps))
    }
}

fn at(url: String) -> Variables {
    vec![("JITKIT_CACHE_REMOTE", url)]
}

fn network_folder() -> (TempDir, Variables) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().display().to_string().replace('\\', "/");
    let variables = at(format!("file:///{}", path.trim_start_matches('/')));
    (folder, variables)
}

/// What every kind of remote must do. `kill` ends it.
fn check(remote: &Variables, kill: impl FnOnce()) {
    let first = Machine::new(remote).run("0..20");
    assert_eq!((first.counts(), &*first.log), ((20, 0), &[][..]));

    let second = Machine::reader(remote);
    let report = second.run("0..20");
    assert_eq!((report.counts(), &*report.log), ((0, 20), &[][..]));
    let alone = Report::of(second.command("0..20").env("JITKIT_CACHE_REMOTE", ""));
    assert_eq!(alone.counts(), (0, 20), "remote hits are kept locally");

    // qemu aborts when the child of a process with threads starts a thread of its own.
    if cfg!(unix) && std::env::var_os("JITKIT_TEST_RUNNER").is_none() {
        assert_eq!(Machine::new(remote).run("0 parent in-child 1 child").counts(), (2, 2));
        assert_eq!(Machine::new(remote).run("parent child").counts(), (0, 2));
    }

    let third = Machine::new(remote);
    let mut child = third.command("0..10 pause 10..20").spawn().unwrap();
    read_through(&mut child, "paused");
    kill();
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    let report = Report::wait(child);
    assert_eq!(report.counts(), (10, 0));
    assert!(matches!(&*report.log, [it] if it.contains("without the remote")), "{report:?}");
}

#[test]
fn machines_share_through_redis_and_outlive_it() {
    let Some(mut server) = Redis::start() else { return };
    check(&server.variables(), || server.kill());
}

#[test]
fn machines_share_through_s3_and_outlive_it() {
    let Some(mut server) = Minio::start() else { return };
    check(&server.variables(), || server.kill());
}

#[test]
fn machines_share_through_a_web_server_and_outlive_it() {
    let Some(mut server) = Web::nginx(Web::WRITABLE) else { return };
    check(&at(server.url()), || server.kill());
}

#[test]
fn a_network_folder_behind_a_static_web_server_is_a_read_only_remote() {
    let Some(server) = Web::nginx("") else { return };
    fs::create_dir(server.data().join("team")).unwrap();
    Machine::new(&at(format!("file://{}/team/a", server.data().display()))).run("f");
    let report = Machine::reader(&at(server.url())).run("f g");
    assert_eq!((report.counts(), &*report.log), ((1, 1), &[][..]));
}

#[test]
fn what_could_not_be_uploaded_stays_marked_for_a_later_process_and_for_that_remote_alone() {
    let ((folder, remote), (_other_folder, other)) = (network_folder(), network_folder());
    let remote = at(format!("{}/mount/cache", remote[0].1));
    let mut machine = Machine::new(&remote);
    machine.run("0..20");
    machine.variables = other.clone();
    machine.run("0");
    assert_eq!((machine.unsent(), Machine::reader(&other).run("1").counts()), (20, (1, 0)));

    fs::create_dir(folder.path().join("mount")).unwrap();
    machine.variables = at(format!("{}/?max_size=1G", remote[0].1));
    let report = machine.run("0");
    assert_eq!((report.counts(), &*report.log, machine.unsent()), ((0, 1), &[][..], 0));
    assert_eq!(Machine::reader(&remote).run("0..20").counts(), (0, 20));
}

#[test]
fn a_process_that_is_killed_during_an_upload_leaves_its_mark() {
    let Some(server) = Redis::start() else { return };
    let relay = Relay::to(server.port());
    let machine = Machine::new(&at(format!("redis://127.0.0.1:{}", relay.port())));
    relay.set(Pace::CutAfter(1_000));
    let mut child = machine.command("size=2000000 f pause").spawn().unwrap();
    read_through(&mut child, "paused");
    child.kill().unwrap();
    child.wait().unwrap();
    relay.set(Pace::Full);
    machine.run("g");
    assert_eq!(Machine::reader(&server.variables()).run("size=2000000 f").counts(), (0, 1));
}

#[test]
fn a_network_folder_keeps_its_own_limit_and_at_first_has_none() {
    let (folder, remote) = network_folder();
    let limit = folder.path().join("jitkit-cache/jitkit.limit");
    let write = |option: &str, steps| {
        let machine = Machine::new(&at(format!("{}{option}", remote[0].1)));
        Report::of(machine.command(steps).env("JITKIT_CACHE_MAX_SIZE", "16KiB"));
        fs::read_to_string(&limit).unwrap().trim().to_owned()
    };
    assert_eq!(write("", "size=9 0..20"), "unset");
    let limits = [("?max_size=1M", "a"), ("?max_size=8KiB", "b"), ("", "c"), ("?max_size=2M", "d")];
    assert_eq!(
        limits.map(|(option, name)| write(option, name)),
        ["1000000", "1000000", "1000000", "2000000"]
    );
    assert_eq!(Machine::reader(&remote).run("size=9 0..20").counts(), (0, 20));

    fs::write(&limit, "none").unwrap();
    assert_eq!(write("?max_size=8KiB", "d"), "none");
    fs::write(&limit, "\u{feff}40 KiB\r\n").unwrap();
    write("", "e");
    assert!(Machine::reader(&remote).run("size=9 0..20").counts().1 <= 5);
}

#[test]
fn machines_share_through_a_folder_and_outlive_it() {
    let (folder, variables) = network_folder();
    check(&variables, || {
        fs::remove_dir_all(&folder).unwrap();
        fs::write(&folder, "a file where the mount was").unwrap();
    });
    fs::remove_file(&folder).unwrap();
}

#[test]
fn a_share_that_is_not_mounted_is_a_failure_and_is_not_made() {
    let (folder, remote) = network_folder();
    let report = Machine::new(&at(format!("{}/mount/cache", remote[0].1))).run("f g");
    assert!(matches!(&*report.log, [it] if it.contains("make it or mount it")), "{report:?}");
    assert!(!folder.path().join("mount").exists());
}

#[cfg(unix)]
#[test]
fn a_link_in_a_network_folder_leads_no_write_out_of_it() {
    let unit = format!("jitkit-cache/{}", jitkit_cache::Unit::new("toyc", "m", "f").id());
    for link in [&*unit, "jitkit-cache"] {
        let ((folder, remote), private) = (network_folder(), TempDir::new().unwrap());
        let link = folder.path().join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(&private, link).unwrap();
        Machine::new(&remote).run("f");
        assert_eq!(fs::read_dir(&private).unwrap().count(), 0);
    }
}

#[test]
fn another_teams_entries_are_reported_misses() {
    let (_folder, remote) = network_folder();
    Machine::new(&remote).run("f g");
    let report = Machine::with_key(&remote, 2).run("f g");
    assert_eq!(report.counts(), (2, 0));
    assert!(report.lines.iter().all(|it| it.contains("signed")), "{report:?}");
    assert!(matches!(&*report.log, [it] if it.contains("not trusted")), "{report:?}");
}

#[test]
fn a_read_only_remote_serves_and_is_not_written_to() {
    let (_folder, remote) = network_folder();
    Machine::new(&remote).run("f");
    let reader = Machine::new(&remote);
    let report = Report::of(reader.command("f g").env("JITKIT_CACHE_REMOTE_READ_ONLY", "on"));
    assert_eq!(report.counts(), (1, 1));
    assert_eq!(Machine::new(&remote).run("g").counts(), (1, 0));
}

#[test]
fn a_remote_with_no_key_is_an_error_that_says_how_to_make_one() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let machine = Machine::new(&at(format!("redis://:hunter2@{}", server.local_addr().unwrap())));
    let output = machine.command("f").env("JITKIT_CACHE_KEY_FILE", "").output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2));
    assert!(error.contains("jitkit cache keygen FILE") && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_silent_remote_is_asked_once_and_its_password_is_in_no_log() {
    let Some(server) = Redis::start_with("--requirepass hunter2") else { return };
    let relay = Relay::to(server.port());
    relay.set(Pace::Silent);
    let machine = Machine::new(&at(format!("redis://:hunter2@127.0.0.1:{}", relay.port())));
    let mut command = machine.command("0..20");
    let report =
        Report::of(command.env("JITKIT_CACHE_REMOTE_TIMEOUT", "1s").env("JITKIT_LOG", "debug"));
    assert_eq!((report.counts(), relay.connections()), ((20, 0), 1));
    assert_eq!(report.log.iter().filter(|it| it.contains("warning")).count(), 1, "{report:?}");
    assert!(!report.log.concat().contains("hunter2"), "{report:?}");
}

#[cfg(unix)]
#[test]
fn of_a_folder_that_others_can_write_to_only_signed_entries_are_loaded() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, remote) = network_folder();
    Report::of(
        Machine::new(&Vec::new()).command("unsigned").env("JITKIT_CACHE_DIR", folder.path()),
    );
    Machine::new(&remote).run("signed");
    let subfolder = folder.path().join("jitkit-cache");
    fs::set_permissions(subfolder, fs::Permissions::from_mode(0o777)).unwrap();

    let reader = Machine::new(&Vec::new());
    let mut command = reader.command("signed unsigned");
    let report = Report::of(command.env("JITKIT_CACHE_READ_ONLY", folder.path()));
    assert_eq!((&*report.lines[0], report.counts()), ("loaded", (1, 1)));
}
