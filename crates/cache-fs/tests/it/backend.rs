//! The directory backend keeps its promises, whatever it finds in its folder.

use std::sync::Barrier;
use std::{fs, thread};

use fs2::FileExt;
use jitkit_cache_core::*;
use jitkit_cache_fs::{DirBackend, DirOptions};

use crate::scratch::{Scratch, reopen, unit};

#[test]
fn it_conforms() {
    let scratch = Scratch::new(DirOptions::new());
    conformance::check(scratch.backend.clone());
}

#[test]
fn hostile_names_get_a_folder_each_inside_the_cache() {
    let scratch = Scratch::new(DirOptions::new());
    let long = "x".repeat(500);
    for name in ["<locals>", "CON", "con", "../x", "/etc/x", "a\0b", "größe", "trailing. ", &long]
    {
        assert_eq!(scratch.get(name), Origin::Compiled(Miss::FirstTime), "{name:?}");
        assert_eq!(scratch.get(name), Origin::Loaded);
        assert_eq!(scratch.entry(name).ancestors().nth(2), Some(scratch.backend.folder()));
    }
    assert_eq!(fs::read_dir(&scratch.root).unwrap().count(), 1);
}

#[test]
fn threads_that_start_together_compile_once_and_leave_no_lock_file() {
    let (scratch, start) = (Scratch::new(DirOptions::new()), Barrier::new(8));
    for name in (0..20).map(|n| n.to_string()) {
        let origins = thread::scope(|scope| {
            let get = || (start.wait(), scratch.get(&name)).1;
            [(); 8].map(|()| scope.spawn(get)).map(|thread| thread.join().unwrap())
        });
        assert_eq!(origins.iter().filter(|origin| **origin != Origin::Loaded).count(), 1);
    }
    assert_eq!(fs::read_dir(scratch.backend.folder().join("locks")).unwrap().count(), 0);
}

#[test]
fn what_stands_in_an_entrys_way_is_set_aside_not_destroyed() {
    let scratch = Scratch::new(DirOptions::new());
    let (entry, unit_folder) = (scratch.entry("f"), scratch.entry("g").with_file_name(""));
    let unit_folder = unit_folder.components().as_path();
    fs::create_dir_all(&entry).unwrap();
    fs::write(entry.join("thesis"), "precious").unwrap();
    fs::write(unit_folder, "precious").unwrap();
    for name in ["f", "g"] {
        assert!(matches!(scratch.get(name), Origin::Compiled(_)));
        assert_eq!(scratch.get(name), Origin::Loaded);
    }

    let aside = |path: &std::path::Path| {
        let siblings =
            fs::read_dir(path.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
        siblings
            .into_iter()
            .find(|sibling| sibling.with_extension("") == path && sibling != path)
            .unwrap()
    };
    assert_eq!(fs::read_to_string(aside(&entry).join("thesis")).unwrap(), "precious");
    assert_eq!(fs::read_to_string(aside(unit_folder)).unwrap(), "precious");
}

#[test]
fn opening_sweeps_what_dead_processes_left_and_nothing_else() {
    let scratch = Scratch::new(DirOptions::new());
    let lock = format!("locks/{}", Key::new(&unit("f"), &Inputs::new()));
    let names = ["tmp/writing-1-dead", &lock, "tmp/writing-2-alive", "tmp/notes", "locks/notes"];
    let paths = names.map(|name| scratch.backend.folder().join(name));
    let files = paths.each_ref().map(|path| fs::File::create(path).unwrap());
    FileExt::lock_exclusive(&files[2]).unwrap();
    let [_, _, _alive, ..] = { files };

    reopen(&scratch, DirOptions::new()).unwrap();
    assert_eq!(paths.map(|path| path.exists()), [false, false, true, true, true]);
}

#[test]
fn a_backend_that_was_opened_read_only_changes_nothing() {
    let scratch = Scratch::new(DirOptions::new());
    let open = |root| DirBackend::open_read_only(&Root::new(root), DirOptions::new()).unwrap();
    assert!(open(scratch.root.path().join("absent")).is_none());
    assert!(!scratch.root.path().join("absent").exists());

    scratch.get("f");
    let (backend, unit) = (open(scratch.root.path().into()).unwrap(), unit("f"));
    let address = Address { unit: unit.id(), key: Key::new(&unit, &Inputs::new()) };
    assert!(backend.put(address, b"").is_err() && backend.remove(address).is_err());
    assert!(backend.get(address).unwrap().is_some_and(|record| record.len() > 3000));
}

#[test]
#[cfg(target_os = "linux")]
fn a_miss_reads_no_payload_of_its_neighbours() {
    use jitkit_cache_core::{Dependencies, Inputs, Lookup, Store, Unit};
    let bytes_read = || {
        let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let root = tempfile::tempdir().unwrap();
    let backend = DirBackend::open(&Root::new(root.path()), DirOptions::new()).unwrap();
    let (store, unit) = (Store::new(backend), Unit::new("toy", "m", "f"));
    // Enough inputs that the metadata needs a second read.
    let inputs = (0..200).fold(Inputs::new(), |inputs, n| inputs.with(n.to_string(), "same"));
    let miss = |flags| match store.lookup(&unit, &inputs.clone().flags(flags)) {
        Lookup::Miss(pending) => pending,
        Lookup::Hit(..) => panic!("{flags} was never saved"),
    };
    miss("-O1").save(vec![0; 8 << 20], &Dependencies::new());
    let before = bytes_read();
    assert_eq!(miss("-O2").miss().to_string(), r#"flags changed from "-O1" to "-O2""#);
    assert!(bytes_read() - before < 64 << 10);
}
