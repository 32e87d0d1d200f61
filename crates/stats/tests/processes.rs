//! Each process dumps its own counts. A test runs itself again, as the process to watch.

mod again;

use std::process::Output;
use std::{env, fs, thread};

use jitkit_stats::*;

family! { enum Call("call") {} }

fn is_watched() -> bool {
    env::var_os("WATCHED").is_some()
}

fn watch(folder: &std::path::Path) -> Output {
    let mut child = again::this_test();
    let output = child.env("WATCHED", "1").env("JITKIT_STATS_DIR", folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output
}

/// The hits and misses in each file that the watched process left.
fn dumps() -> Vec<(u64, u64)> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("made/for/it");
    watch(&folder);
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let dump =
            Snapshot::from_dump(&fs::read_to_string(entry.unwrap().path()).unwrap()).unwrap();
        (dump.family("call").counts.hit, dump.family("call").counts.miss)
    };
    let mut dumps: Vec<_> = fs::read_dir(folder).unwrap().map(read).collect();
    dumps.sort();
    dumps
}

#[test]
fn an_early_dump_is_replaced_at_exit_which_counts_running_threads_too() {
    if !is_watched() {
        return assert_eq!(dumps(), [(2, 1)]);
    }
    Call::hit();
    assert!(dump().unwrap().unwrap().exists());
    Call::hit();
    let (counted, has_counted) = std::sync::mpsc::channel();
    thread::spawn(move || (Call::miss(), counted.send(()), thread::park()));
    has_counted.recv().unwrap();
    // On Windows this runs no handler, and only a return from `main` does.
    if cfg!(unix) {
        std::process::exit(0);
    }
}

#[cfg(unix)]
#[test]
#[expect(unsafe_code, reason = "the standard library cannot fork")]
fn a_forked_child_does_not_repeat_its_parents_counts_even_if_another_thread_is_counting() {
    if !is_watched() {
        return assert_eq!(dumps(), [[(0, 1); 20].as_slice(), &[(100, 0)]].concat());
    }
    Call::add(Counter::Hit, 100);
    dump().unwrap();
    thread::spawn(|| {
        loop {
            DynamicFamily::new("holds the lock").fail("often");
        }
    });
    for _ in 0..20 {
        // SAFETY: The child only counts and exits, and the parent only waits for it.
        unsafe {
            if libc::fork() == 0 {
                Call::miss();
                libc::exit(0);
            }
            libc::wait(std::ptr::null_mut());
        }
    }
}

#[test]
fn a_folder_that_cannot_be_written_costs_a_warning() {
    if is_watched() {
        return Call::hit();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let log = String::from_utf8(watch(file.path()).stderr).unwrap();
    assert!(log.starts_with("jitkit: warning: cannot write") && log.lines().count() == 1, "{log}");
}
