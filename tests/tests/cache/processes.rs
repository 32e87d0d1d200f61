//! Processes that race, and processes that die.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use jitkit_tests::{Report, Sandbox};

use crate::{read_through, sandbox};

fn leftovers(sandbox: &Sandbox) -> usize {
    sandbox.files("cache/jitkit-cache/tmp").len() + sandbox.files("cache/jitkit-cache/locks").len()
}

/// Starts a process for each of `steps`, and lets them all go at once.
fn race<const N: usize>(sandbox: &Sandbox, steps: [String; N], limit: &str) -> [Report; N] {
    let mut children = steps.map(|steps| {
        let mut command = sandbox.command(&format!("pause {steps}"));
        command.env("JITKIT_CACHE_MAX_SIZE", limit).spawn().unwrap()
    });
    children.iter_mut().for_each(|child| read_through(child, "paused"));
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children.map(Report::wait)
}

#[test]
fn processes_that_start_together_compile_each_function_once() {
    let sandbox = sandbox();
    let reports = race(&sandbox, [(); 8].map(|()| "size=200000 0..50".into()), "1G");
    assert_eq!(reports.iter().map(|report| report.counts().0).sum::<usize>(), 50);
    assert!(reports.iter().all(|report| report.log.is_empty()), "{reports:?}");
    assert_eq!(leftovers(&sandbox), 0);
}

#[test]
fn racing_writers_lose_no_overload_of_one_function() {
    let sandbox = sandbox();
    let overloads = |writer| (0..100).map(move |n| format!("size={} f", 1000 * writer + n));
    let steps = [1, 2, 3, 4].map(|writer| overloads(writer).collect::<Vec<_>>().join(" "));
    race(&sandbox, steps.clone(), "1G");
    assert_eq!(sandbox.run(&steps.join(" ")).counts(), (0, 400));
}

#[test]
fn racing_writers_hold_the_size_limit() {
    let sandbox = sandbox();
    let reports =
        race(&sandbox, [0, 1, 2, 3].map(|n| format!("{}..{}", n * 200, n * 200 + 300)), "1M");
    assert!(reports.iter().all(|report| report.log.is_empty()), "{reports:?}");
    let size: u64 = sandbox.entries("cache").iter().map(|it| it.metadata().unwrap().len()).sum();
    assert!((1..=1_000_000).contains(&size), "{size}");
}

#[test]
fn a_waiter_takes_over_from_a_killed_compile() {
    let sandbox = sandbox();
    let mut holder = sandbox.command("stall f").spawn().unwrap();
    read_through(&mut holder, "paused");
    let waiter = sandbox.command("f").spawn().unwrap();
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert_eq!(Report::wait(waiter).lines, ["compiled: first time"]);
    assert_eq!(sandbox.run("f").lines, ["loaded"]);
    assert_eq!(leftovers(&sandbox), 0);
}

#[cfg(unix)]
#[test]
fn a_forked_child_neither_releases_its_parents_lock_nor_keeps_it() {
    use jitkit_cache::{Address, Backend, Inputs, Key, Lock, Root, Unit};
    use jitkit_cache_fs::{DirBackend, DirOptions};

    let sandbox = sandbox();
    let backend = DirBackend::open(&Root::new(sandbox.path("cache")), DirOptions::new()).unwrap();
    let unit = Unit::new("toyc", "m", "f");
    let key = Key::new(&unit, &Inputs::new().with("size", "10000"));
    let is_busy = || matches!(backend.try_lock(Address { unit: unit.id(), key }), Lock::Busy);

    let mut parent = sandbox.command("fork stall f").spawn().unwrap();
    let _keeps_the_child_alive = parent.stdin.take();
    read_through(&mut parent, "paused");
    assert!(is_busy());
    parent.kill().and_then(|()| parent.wait()).unwrap();
    // The child lets go as soon as it first runs.
    let freed = (0..2_000).any(|_| (thread::sleep(Duration::from_millis(5)), !is_busy()).1);
    assert!(freed, "the child holds the lock of its dead parent");
}

#[test]
fn a_kill_at_any_moment_leaves_no_damage_and_what_it_leaves_is_swept() {
    let (sandbox, mut killed_in_mid_write) = (sandbox(), 0);
    let temporaries = sandbox.path("cache/jitkit-cache/tmp");
    let being_written = || std::fs::read_dir(&temporaries).map_or(0, Iterator::count);
    for round in 0.. {
        let mut writers = [(); 2].map(|()| {
            let mut command = sandbox.command("size=4000000 pause churn");
            command.stderr(Stdio::null()).spawn().unwrap()
        });
        for writer in &mut writers {
            read_through(writer, "paused");
            drop(writer.stdin.take());
        }
        for writer in &mut writers {
            if round % 2 == 0 {
                thread::sleep(Duration::from_micros(round * 1_237 % 20_000));
            } else {
                // On a slow or emulated machine, chance alone seldom meets a write.
                while being_written() == 0 && writer.try_wait().unwrap().is_none() {
                    thread::yield_now();
                }
            }
            assert!(writer.try_wait().unwrap().is_none(), "a writer got wrong code");
            writer.kill().and_then(|()| writer.wait()).unwrap();
        }
        killed_in_mid_write += being_written();

        let report = sandbox.run("size=4000000 0..4");
        assert!(report.log.is_empty(), "{report:?}");
        assert_eq!(leftovers(&sandbox), 0);
        if round >= 30 && killed_in_mid_write >= 3 {
            break;
        }
        assert!(round < 2_000, "no kill fell in the middle of a write");
    }
}
