//! A parcel: as it is, and behind a valid signature. And the same bytes as an itinerary's lines.

use jitkit_cache::inspect::Content;
use jitkit_cache::{Address, Cache, FunctionCache, MemoryBackend, Overload, RawBytes, Store};

use super::sample::{self, base_key, inputs, unit};
use crate::forge;

pub(super) fn run(input: &[u8]) -> bool {
    // A trusted folder's parcel is unpacked with no signature.
    sample::verify(input);
    load(input);
    for (unit, key) in String::from_utf8_lossy(input).lines().filter_map(Address::parse) {
        let shown = Address { unit: &unit, key }.to_string();
        assert!(!shown.contains('.') && shown.matches('/').count() == 1, "{shown} leads elsewhere");
    }
    let signed = forge::parcel(input, base_key());
    let is_entry =
        sample::verify(&signed).is_some_and(|it| matches!(it.content, Content::Entry { .. }));
    let is_loaded = load(&signed);
    assert!(is_loaded || !is_entry, "`verify` passes an entry that does not load");
    is_loaded
}

fn load(parcel: &[u8]) -> bool {
    let backend = sample::with_base_record(MemoryBackend::new(), parcel);
    let store = Store::builder().read_only_signed(backend, forge::keyring()).build();
    FunctionCache::new(store, unit(), RawBytes).load_overload(&inputs()).is_ok()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let backend = MemoryBackend::new();
    let cache = FunctionCache::new(Store::new(backend.clone()), unit(), RawBytes);
    cache.save_overload(&inputs(), &Overload::new(b"code ".repeat(50)));
    let record = sample::record(&backend, base_key());
    let len = (record.len() as u64).to_le_bytes();
    vec![
        [&record[..], &len, &[0]].concat(),
        [&lz4_flex::block::compress(&record)[..], &len, &[1]].concat(),
    ]
}
