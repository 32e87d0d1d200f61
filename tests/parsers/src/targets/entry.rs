//! An entry: as it is, with its trailer mended, and signed. Its payload is read as a code library.

use jitkit_cache::{Cache, FunctionCache, MemoryBackend, Overload, RawBytes, Store, StoreBuilder};
use jitkit_cache_codelib::{CodeLibrary, Relocation};

use super::sample::{self, base_key, inputs, unit};
use crate::forge::{self, Kind};

pub(super) fn run(input: &[u8]) -> bool {
    sample::verify(input);
    load(local(input));
    load(signed_only(input));

    let (payload, metadata) = forge::parts(input);
    let mended = forge::record(Kind::Entry, payload, metadata);
    let loaded = load(local(&mended));
    assert!(loaded.as_deref().is_none_or(|code| code == payload), "wrong code");
    assert_eq!(load(signed_only(&mended)), None, "it is not signed");
    assert_eq!(load(signed_only(&forge::signed(&mended, base_key()))), loaded);
    let is_intact = sample::verify(&mended).is_some();
    assert!(loaded.is_some() || !is_intact, "`verify` passes an entry that does not load");

    // A miss is explained from the records of other overloads, so this parses the body.
    let libraries = sample::libraries(local(&mended).build());
    let miss = libraries.load_overload(&inputs().flags("-O2")).expect_err("another overload");
    assert!(!miss.to_string().is_empty());
    libraries.load_overload(&inputs()).is_ok() && is_intact
}

fn local(record: &[u8]) -> StoreBuilder {
    Store::builder().local(sample::with_base_record(MemoryBackend::new(), record))
}

fn signed_only(record: &[u8]) -> StoreBuilder {
    let backend = sample::with_base_record(MemoryBackend::new(), record);
    Store::builder().read_only_signed(backend, forge::keyring())
}

fn load(store: StoreBuilder) -> Option<Vec<u8>> {
    let loaded = FunctionCache::new(store.build(), unit(), RawBytes).load_overload(&inputs());
    loaded.ok().map(|overload| overload.artifact)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let mut library = CodeLibrary::new([0xe9, 0, 0, 0, 0], 16).expect("an alignment");
    library.add_symbol("area", 0).expect("a symbol");
    library.add_relocation(Relocation::new(1, "R_X86_64_PLT32", "pi", -4)).expect("a relocation");
    let backend = MemoryBackend::new();
    sample::libraries(Store::new(backend.clone()))
        .save_overload(&inputs(), &Overload::new(library));
    let record = sample::record(&backend, base_key());
    vec![forge::signed(&record, base_key()), record]
}
