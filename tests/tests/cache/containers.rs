//! The users, homes and volumes that containers give a program. They need root to set up.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use jitkit_tests::{Report, Sandbox, not_run};

use crate::TOYC;

/// Bare numbers, with no accounts.
const APP: u32 = 61_011;
const COLLEAGUE: u32 = 61_012;
const TEAM: u32 = 61_010;

struct Container(Sandbox);

impl Container {
    /// With a `volume` that anyone may write to, and a home and temporary files that only root may.
    fn new() -> Option<Self> {
        let sandbox = Sandbox::new(TOYC);
        fs::create_dir(sandbox.path("volume")).unwrap();
        if chown(sandbox.path("volume"), Some(APP), Some(TEAM)).is_err() {
            not_run("it needs root, to act as other users");
            return None;
        }
        // The build's folder may be closed to the other users, so they get a copy. Another process
        // writes it: a child that a parallel test forks could otherwise inherit it open for
        // writing, and running it would fail with "text file busy".
        let copied =
            Command::new("install").args(["-m", "755", TOYC]).arg(sandbox.path("toyc")).status();
        assert!(copied.unwrap().success());
        chmod(&sandbox.path(""), 0o755);
        chmod(&sandbox.path("volume"), 0o2777);
        Some(Self(sandbox))
    }

    /// Runs `steps` with `variables` set to paths in the sandbox, and no other of the cache's.
    fn run(&self, (user, group): (u32, u32), variables: &[(&str, &str)], steps: &str) -> Report {
        let mut command = self.0.confine(jitkit_tests::runnable(self.0.path("toyc")));
        command.args(steps.split(' ')).uid(user).gid(group);
        command.env_remove("JITKIT_CACHE_DIR").env_remove("HOME");
        for &(name, value) in variables {
            match name {
                "JITKIT_CACHE_SHARING" => command.env(name, value),
                _ => command.env(name, self.0.path(value)),
            };
        }
        Report::wait(command.spawn().expect("the toy compiler starts"))
    }

    /// What Kubernetes does to a volume with `fsGroup`, and OpenShift's images with `chmod g=u`.
    fn open_to(&self, group: u32, folder: &str) {
        let script = format!("chgrp -R {group} $0; chmod -R g=u $0");
        assert!(
            Command::new("sh")
                .args(["-ec", &script])
                .arg(self.0.path(folder))
                .status()
                .unwrap()
                .success()
        );
    }
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[track_caller]
fn assert_quiet(report: &Report, counts: (usize, usize)) {
    assert_eq!((report.counts(), &*report.log), (counts, &[][..]));
}

#[track_caller]
fn assert_warns_once(report: &Report, words: &[&str]) {
    let has_all = |line: &String| words.iter().all(|word| line.contains(word));
    assert!(matches!(&*report.log, [line] if has_all(line)), "{report:?}");
}

#[test]
fn a_user_with_no_home_hits_in_the_named_cache_folder_or_among_temporary_files() {
    for variables in [
        &[("XDG_CACHE_HOME", "volume")][..],
        &[("TMPDIR", "volume")],
        &[("TMPDIR", "volume"), ("HOME", "home")],
    ] {
        let Some(container) = Container::new() else { return };
        assert_quiet(&container.run((APP, APP), variables, "f"), (1, 0));
        assert_quiet(&container.run((APP, APP), variables, "f"), (0, 1));
        assert_eq!(fs::metadata(&container.0.entries("volume")[0]).unwrap().mode() & 0o077, 0);
    }
}

#[test]
fn a_cache_that_can_save_nothing_says_so_once() {
    let Some(container) = Container::new() else { return };
    assert_warns_once(&container.run((APP, APP), &[], "f g"), &["not saved", "JITKIT_CACHE_DIR"]);
    // The Numba and Cranelift adapters look nothing up in a store that has no layers.
    assert_warns_once(&container.run((APP, APP), &[], "open"), &["not saved"]);
    let closed = [("JITKIT_CACHE_DIR", "home")];
    assert_warns_once(&container.run((APP, APP), &closed, "f g"), &["home", "JITKIT_CACHE_DIR"]);
}

#[test]
fn after_fs_group_one_warning_names_the_setting_that_mends_it() {
    for place in ["JITKIT_CACHE_DIR", "HOME"] {
        let Some(container) = Container::new() else { return };
        container.run((APP, TEAM), &[(place, "volume")], "f");
        container.open_to(TEAM, "volume");
        let wary = container.run((APP, TEAM), &[(place, "volume")], "f g");
        assert_eq!(wary.counts(), (2, 0));
        assert_warns_once(&wary, &["volume", "JITKIT_CACHE_SHARING=group"]);
        let mended = [(place, "volume"), ("JITKIT_CACHE_SHARING", "group")];
        assert_quiet(&container.run((APP, TEAM), &mended, "f g g"), (1, 2));
    }
}

#[test]
fn the_group_setting_opens_no_home() {
    let Some(container) = Container::new() else { return };
    container.run((APP, TEAM), &[("HOME", "volume"), ("JITKIT_CACHE_SHARING", "group")], "f");
    assert_eq!(
        fs::metadata(container.0.path("volume/.cache/jitkit-cache")).unwrap().mode() & 0o077,
        0
    );
}

#[test]
fn an_image_that_is_opened_to_roots_group_serves_each_user_of_that_group() {
    let Some(container) = Container::new() else { return };
    let image = [("JITKIT_CACHE_DIR", "image")];
    container.run((0, 0), &image, "f");
    container.open_to(0, "image");
    assert_quiet(&container.run((APP, 0), &image, "f g g"), (1, 2));
    assert_quiet(&container.run((COLLEAGUE, 0), &image, "f g"), (0, 2));
    assert_eq!(container.run((APP, APP), &image, "f").counts(), (1, 0));
}

#[test]
fn what_root_compiled_first_serves_the_user_and_so_does_the_rest() {
    for place in ["JITKIT_CACHE_DIR", "HOME"] {
        let Some(container) = Container::new() else { return };
        chown(container.0.path("home"), Some(APP), Some(APP)).unwrap();
        let variables = [(place, "home"), ("TMPDIR", "volume")];
        container.run((0, 0), &variables, "f");
        assert_quiet(&container.run((APP, APP), &variables, "f g"), (1, 1));
        assert_quiet(&container.run((APP, APP), &variables, "f g"), (0, 2));
        let stranger = container.run((COLLEAGUE, COLLEAGUE), &variables, "f");
        assert_eq!(stranger.counts().1, usize::from(place != "HOME"), "a home stays private");
    }
}

#[test]
fn a_folder_that_was_used_alone_is_opened_to_the_group_by_its_owner() {
    let Some(container) = Container::new() else { return };
    let shared = [("JITKIT_CACHE_DIR", "volume"), ("JITKIT_CACHE_SHARING", "group")];
    container.run((APP, TEAM), &shared[..1], "f");
    let cache = container.0.path("volume/jitkit-cache");
    assert_warns_once(&container.run((COLLEAGUE, TEAM), &shared, "g"), &["its owner must"]);
    // As if it had been made before the root got its group.
    assert!(
        Command::new("chgrp")
            .args(["-R", &APP.to_string()])
            .arg(&cache)
            .status()
            .unwrap()
            .success()
    );
    container.run((APP, TEAM), &shared, "f");
    assert_eq!(fs::metadata(cache).unwrap().gid(), TEAM);
    assert_quiet(&container.run((COLLEAGUE, TEAM), &shared, "f size=9 f g"), (2, 1));
    assert_quiet(&container.run((APP, TEAM), &shared, "size=9 f g"), (0, 2));
}
