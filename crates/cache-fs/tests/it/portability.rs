//! Where Windows differs: locks, files that are open, and long paths. The answers must not.

use std::fs;

use jitkit_cache_core::*;
use jitkit_cache_fs::{DirBackend, DirOptions};

use crate::scratch::{Scratch, reopen, unit};

fn address(unit: &Unit) -> Address<'_> {
    Address { unit: unit.id(), key: Key::new(unit, &Inputs::new()) }
}

fn read(backend: &DirBackend, address: Address<'_>) -> Option<Vec<u8>> {
    backend.get(address).unwrap().map(|record| record.to_vec())
}

/// Windows has its own code for a lock that is taken, and its locks are not advisory.
#[test]
fn a_held_lock_is_busy_survives_a_sweep_and_keeps_nobody_from_the_record() {
    let (scratch, unit) = (Scratch::new(DirOptions::new()), unit("f"));
    let (address, held) = (address(&unit), scratch.backend.try_lock(address(&unit)));
    assert!(matches!(held, Lock::Held(_)));

    let other = reopen(&scratch, DirOptions::new()).unwrap();
    assert!(matches!(other.try_lock(address), Lock::Busy));
    other.put(address, b"record").unwrap();
    assert_eq!(read(&other, address).unwrap(), b"record");

    drop(held);
    assert_eq!(fs::read_dir(other.folder().join("locks")).unwrap().count(), 0);
    assert!(matches!(other.try_lock(address), Lock::Held(_)));
}

/// Windows may refuse to rename over an open file, so only a mapping may keep one open.
#[test]
fn replacing_an_open_record_leaves_its_reader_the_old_one_and_others_a_whole_one() {
    let [old, new] = [1, 2].map(|byte| vec![byte; 200_000]);
    for access in [Access::Copy, Access::Inspect, Access::Map] {
        let (scratch, unit) = (Scratch::new(DirOptions::new()), unit("f"));
        let (backend, address) = (&*scratch.backend, address(&unit));
        backend.put(address, &old).unwrap();
        let open = backend.get_for(address, access).unwrap().unwrap();

        let replaced = backend.put(address, &new);
        assert!(replaced.is_ok() || (cfg!(windows) && access == Access::Map), "{replaced:?}");
        assert!(*open == *old);
        assert!(read(backend, address).unwrap() == *if replaced.is_ok() { &new } else { &old });
        assert_eq!(fs::read_dir(backend.folder().join("tmp")).unwrap().count(), 0);

        drop(open);
        backend.put(address, &new).unwrap();
        assert!(read(backend, address).unwrap() == new);
    }
}

/// Windows may keep the name of a removed file until its last handle is closed.
#[test]
fn a_record_that_is_removed_while_open_is_gone_once_it_is_closed() {
    let (scratch, unit) = (Scratch::new(DirOptions::new()), unit("f"));
    let (backend, address) = (&*scratch.backend, address(&unit));
    backend.put(address, b"record").unwrap();
    let open = fs::File::open(scratch.entry("f")).unwrap();
    backend.remove(address).unwrap();
    drop(open);
    assert_eq!(read(backend, address), None);
}

#[test]
fn a_root_may_be_longer_than_the_260_characters_of_windows() {
    let folder = tempfile::tempdir().unwrap();
    let root = (0..4).fold(folder.path().to_owned(), |path, _| path.join("long".repeat(20)));
    let backend = DirBackend::open(&Root::new(root), DirOptions::new()).unwrap();
    conformance::check(backend);
}
