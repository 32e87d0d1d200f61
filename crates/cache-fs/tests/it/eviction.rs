//! The size limit holds, and what goes is what was used least recently.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use jitkit_cache_core::*;
use jitkit_cache_fs::DirOptions;

use crate::scratch::{Scratch, unit};

const HOUR: Duration = Duration::from_secs(3600);

/// A cache with room for `entries` functions: a block for the entry and one for its folder.
fn room_for(entries: u64) -> Scratch {
    Scratch::new(DirOptions::new().max_size(entries * 2 * 4096))
}

fn set_used(path: &Path, time: SystemTime) {
    File::options().append(true).open(path).unwrap().set_modified(time).unwrap();
}

fn used(path: &Path) -> SystemTime {
    path.metadata().unwrap().modified().unwrap()
}

fn units(scratch: &Scratch) -> usize {
    let names = fs::read_dir(scratch.backend.folder()).unwrap().map(|it| it.unwrap().file_name());
    names.filter(|name| UnitId::parse(name.to_str().unwrap()).is_some()).count()
}

#[test]
fn the_limit_holds_after_every_write_and_the_cache_stays_nearly_full() {
    let scratch = room_for(50);
    for n in 0..300 {
        scratch.get(&n.to_string());
        assert!(scratch.entry(&n.to_string()).exists());
        assert!((43.min(n + 1)..=50).contains(&units(&scratch)), "{} at {n}", units(&scratch));
    }
}

#[test]
fn the_least_recently_used_go_first() {
    let scratch = room_for(20);
    let names: Vec<String> = (0..20).map(|n| n.to_string()).collect();
    for (n, name) in (0..).zip(&names) {
        scratch.get(name);
        set_used(&scratch.entry(name), SystemTime::now() - HOUR * (30 - n));
    }
    assert_eq!(scratch.get("0"), Origin::Loaded);
    scratch.get("one more");
    let gone: Vec<_> = names.iter().filter(|name| !scratch.entry(name).exists()).collect();
    assert_eq!(gone, ["1", "2", "3"]);
}

#[test]
fn a_hit_touches_its_entry_at_most_hourly_even_after_the_clock_was_set_back() {
    let scratch = room_for(20);
    scratch.get("f");
    let now = SystemTime::now();
    for (time, touched) in [(now - HOUR / 2, false), (now - HOUR * 2, true), (now + HOUR * 2, true)]
    {
        set_used(&scratch.entry("f"), time);
        let before = used(&scratch.entry("f"));
        scratch.get("f");
        assert_eq!(used(&scratch.entry("f")) != before, touched);
    }
}

#[test]
fn explaining_a_miss_is_no_use_of_the_entries_that_it_reads() {
    let scratch = room_for(20);
    scratch.get("f");
    set_used(&scratch.entry("f"), SystemTime::now() - HOUR * 30);
    let before = used(&scratch.entry("f"));
    let cache = FunctionCache::new(Store::new(scratch.backend.clone()), unit("f"), RawBytes);
    assert!(matches!(
        cache.load_overload(&Inputs::new().code("edited")),
        Err(Miss::InputsChanged(_))
    ));
    assert_eq!(used(&scratch.entry("f")), before);
}

#[test]
fn a_folder_in_the_tallys_place_is_set_aside() {
    let scratch = room_for(20);
    let tally = scratch.backend.folder().join("jitkit.tally");
    fs::create_dir(&tally).unwrap();
    scratch.get("f");
    assert_eq!((tally.is_file(), tally.metadata().unwrap().len()), (true, 2));
}

#[test]
fn the_limit_holds_when_the_tally_is_lost() {
    let scratch = room_for(20);
    let tally = scratch.backend.folder().join("jitkit.tally");
    for n in 0..60 {
        scratch.get(&n.to_string());
        if n % 2 == 0 { fs::remove_file(&tally) } else { fs::write(&tally, "") }.unwrap();
        assert!(units(&scratch) <= 20);
    }
}

#[test]
fn eviction_leaves_alone_what_the_cache_did_not_write() {
    let scratch = room_for(5);
    scratch.get("f");
    let key_like = "0".repeat(64);
    let foreign = [
        scratch.root.path().join(&key_like),
        scratch.backend.folder().join("notes").join(&key_like),
        scratch.entry("f").with_extension("bak"),
    ];
    for path in &foreign {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "mine").unwrap();
        set_used(path, SystemTime::now() - HOUR * 1000);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(&scratch.root, scratch.backend.path(unit("link").id()).unwrap())
        .unwrap();
    set_used(&scratch.entry("f"), SystemTime::now() - HOUR);

    (0..20).for_each(|n| drop(scratch.get(&n.to_string())));
    FunctionCache::new(Store::new(scratch.backend.clone()), unit("link"), RawBytes).flush();
    assert!(!scratch.entry("f").exists());
    assert!(foreign.iter().all(|path| path.exists()));
}

#[test]
fn an_entry_larger_than_the_limit_is_not_stored_and_evicts_nothing() {
    let scratch = room_for(5);
    scratch.get("f");
    let cache = FunctionCache::new(Store::new(scratch.backend.clone()), unit("big"), RawBytes);
    let saved = cache.save_overload(&Inputs::new(), &Overload::new(vec![0; 1 << 20]));
    assert!(matches!(saved, Saved::Failed(error) if error.kind() == ErrorKind::TooLarge));
    assert_eq!(scratch.get("f"), Origin::Loaded);
}
