//! Whatever is done to a record, it is a miss and is replaced. Stored samples still load.

use std::io::{self, Cursor};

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
fn a_record_that_is_summed_while_it_is_read_loads_at_every_chunk_boundary() {
    let (unit, backend, inputs) = (unit(), MemoryBackend::new(), Inputs::new());
    let address = Address { unit: unit.id(), key: Key::new(&unit, &inputs) };
    let cache = FunctionCache::new(Store::new(Streaming(backend.clone())), unit.clone(), RawBytes);
    cache.save_overload(&inputs, &Overload::new(Vec::new()));
    let overhead = backend.get(address).unwrap().unwrap().len();

    for len in [-1, 0, 1, 23, 24, 25].map(|past: isize| (512 << 10) + past) {
        let payload: Vec<u8> = (0..len as usize - overhead).map(|i| (i % 251) as u8).collect();
        cache.save_overload(&inputs, &Overload::new(payload.clone()));
        assert!(cache.load_overload(&inputs).unwrap().artifact == payload);

        let mut record = backend.get(address).unwrap().unwrap().to_vec();
        assert!(record.starts_with(&payload), "the payload is not at offset 0");
        record[300_000] ^= 1;
        backend.put(address, &record).unwrap();
        assert!(matches!(cache.load_overload(&inputs), Err(Miss::Damaged(_))));
    }
}

#[test]
fn a_huge_stray_file_is_refused_unread() {
    /// Zeros without end, which refuse to be read in bulk.
    struct Zeros;
    impl io::Read for Zeros {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            assert!(buffer.len() < 1000);
            buffer.fill(0);
            Ok(buffer.len())
        }
    }
    impl io::Seek for Zeros {
        fn seek(&mut self, _: io::SeekFrom) -> io::Result<u64> {
            Ok(0)
        }
    }
    for len in [1 << 30, u64::MAX] {
        assert_eq!(Blob::read(Zeros, len).unwrap_err().kind(), io::ErrorKind::InvalidData);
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
    assert_eq!(reason(toy.run(&store, "y")), r#"code changed from "x * rate + absent" to "y""#);
}

/// Reads as a backend of files does.
#[derive(Debug)]
struct Streaming(MemoryBackend);

impl Backend for Streaming {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        Ok(self.0.get(address)?.map(|it| Blob::read(Cursor::new(&*it), it.len() as u64).unwrap()))
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.0.put(address, record)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.0.remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.0.list(unit, limit)
    }
}
