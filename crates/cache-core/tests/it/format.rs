//! Whatever is done to a record, it is a miss and is replaced. Stored samples still load.

use jitkit_cache_core::*;
use proptest::prelude::*;

use crate::toy::{Events, Toy, base_address, reason, seeded, unit};

/// Compiles `source`, then replaces each of its records in turn by each of `damages`.
fn check(source: &str, damages: impl Fn(&[u8]) -> Vec<Vec<u8>>) {
    let (toy, unit, backend) = (Toy::default(), unit(), MemoryBackend::new());
    let store = Store::new(backend.clone());
    toy.run(&store, source);
    for key in backend.list(unit.id(), usize::MAX).unwrap() {
        let address = Address { unit: unit.id(), key };
        for damaged in damages(&backend.get(address).unwrap().unwrap()) {
            backend.put(address, &damaged).unwrap();
            let origin = toy.run(&store, source);
            let noticed =
                matches!(origin, Origin::Compiled(Miss::Damaged(_) | Miss::OtherFormat(_)));
            assert!(noticed, "{origin:?} from {damaged:?}");
            assert_eq!(toy.run(&store, source), Origin::Loaded);
        }
    }
}

#[test]
fn every_flipped_bit_is_a_miss() {
    check("x + rate", |record| {
        let flip = |bit: usize| {
            let mut record = record.to_vec();
            record[bit / 8] ^= 1 << (bit % 8);
            record
        };
        (0..record.len() * 8).map(flip).collect()
    });
}

#[test]
fn every_cut_and_every_addition_is_a_miss() {
    check("x + rate", |record| {
        let cuts = (1..=record.len()).flat_map(|n| [&record[n..], &record[..record.len() - n]]);
        let additions = [[record, b"\n"].concat(), [b"\n", record].concat(), record.repeat(2)];
        cuts.map(<[u8]>::to_vec).chain(additions).collect()
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_bytes_that_end_like_a_record_are_a_miss(junk in prop::collection::vec(any::<u8>(), 0..300)) {
        check("x", |_| vec![[&junk[..], b"\x01\0JITKIT"].concat()]);
    }
}

#[test]
fn a_record_under_another_key_is_a_miss_with_a_warning() {
    let (toy, unit, backend) = (Toy::default(), unit(), MemoryBackend::new());
    let (store, events) = Events::of(Store::builder().local(backend.clone()));
    toy.run(&store, "x");
    let record = backend.get(base_address(&unit, "x")).unwrap().unwrap();
    backend.put(base_address(&unit, "y"), &record).unwrap();
    assert_eq!(reason(toy.run(&store, "y")), "its entry is damaged: it belongs under another key");
    assert_eq!(events.lines(Level::WARN).len(), 1);
}

#[test]
fn another_format_version_is_named_and_replaced() {
    let (toy, unit, backend) = (Toy::default(), unit(), MemoryBackend::new());
    backend.put(base_address(&unit, "x"), b"whatever the future holds\x09\0JITKIT").unwrap();
    let store = Store::new(backend);
    assert_eq!(toy.run(&store, "x"), Origin::Compiled(Miss::OtherFormat(9)));
    assert_eq!(toy.run(&store, "x"), Origin::Loaded);
}

#[test]
fn the_payload_starts_at_offset_0_and_the_tail_alone_tells_a_record_from_a_stray_object() {
    let (unit, backend) = (unit(), MemoryBackend::new());
    Toy::default().run(&Store::new(backend.clone()), "x + 1");
    let record = backend.get(base_address(&unit, "x + 1")).unwrap().unwrap();
    assert!(record.starts_with(b"x + 1"));

    let (tail, len) = (&record[record.len() - 128..], record.len() as u64);
    assert_eq!(Blob::check_tail(tail, len), Ok(()));
    for (tail, len) in [(tail, len + 1), (tail, u64::MAX), (&[0; 128], len)] {
        assert_eq!(Blob::check_tail(tail, len).unwrap_err().kind(), ErrorKind::Damaged);
    }
}

/// These samples are what users have on disk. Never regenerate them: add new ones.
#[test]
fn records_of_format_version_1_load() {
    let (toy, unit, backend) = (Toy::default(), unit(), MemoryBackend::new());
    toy.set("rate", "3");
    let base = base_address(&unit, "x * rate + absent");
    let mut dependencies = Dependencies::new();
    toy.compile("x * rate + absent", &mut dependencies);
    let entry = Address { key: base.key.with_dependencies(&dependencies), ..base };
    backend.put(base, include_bytes!("samples/v1-manifest.bin")).unwrap();
    backend.put(entry, include_bytes!("samples/v1-entry.bin")).unwrap();

    let store = Store::builder().read_only(backend).build();
    assert_eq!(toy.run(&store, "x * rate + absent"), Origin::Loaded);
    assert_eq!(reason(toy.run(&store, "y")), "code changed");
}
