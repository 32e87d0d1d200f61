//! One overload of the toy compiler, whose records the targets replace.

use std::io::Cursor;
use std::sync::LazyLock;

use jitkit_cache::inspect::{self, Description};
use jitkit_cache::{Address, Backend, Inputs, Key, MemoryBackend, Store, Unit};
use jitkit_cache_codelib::{LibraryCache, LibraryCacheFactory, make_library_cache};

use crate::toy::Toy;

/// Gets the overload, whose code is the `rate` that it was compiled with.
pub(super) fn is_hit(backend: &MemoryBackend, rate: u8) -> bool {
    let store = Store::new(backend.clone());
    Toy::with_rate(Some([rate])).is_hit(store, unit(), &inputs(), &["rate", "absent"], &[rate])
}

/// The same unit's cache, were its payloads code libraries.
pub(super) fn libraries(store: Store) -> LibraryCache {
    static WRAPPERS: LazyLock<LibraryCacheFactory> =
        LazyLock::new(|| make_library_cache("wrapper").expect("a prefix"));
    WRAPPERS.cache(store, &Unit::new("toy", "geometry", "area"))
}

pub(super) fn unit() -> Unit {
    static UNIT: LazyLock<Unit> =
        LazyLock::new(|| libraries(Store::builder().build()).unit().clone());
    UNIT.clone()
}

pub(super) fn inputs() -> Inputs {
    Inputs::new().signature("(f64)").compiler_version("1.0").code(b"pi * r * r")
}

pub(super) fn base_key() -> Key {
    Key::new(&unit(), &inputs())
}

/// A backend with a manifest, and an entry for each of `rates`.
pub(super) fn compiled(rates: impl IntoIterator<Item = u8>) -> MemoryBackend {
    let backend = MemoryBackend::new();
    rates.into_iter().for_each(|rate| assert!(!is_hit(&backend, rate)));
    backend
}

/// `backend`, with `record` under the base key.
pub(super) fn with_base_record(backend: MemoryBackend, record: &[u8]) -> MemoryBackend {
    backend.put(Address { unit: unit().id(), key: base_key() }, record).expect("memory");
    backend
}

pub(super) fn record(backend: &MemoryBackend, key: Key) -> Vec<u8> {
    backend.get(Address { unit: unit().id(), key }).ok().flatten().expect("a record").to_vec()
}

/// What `jitkit cache verify` makes of `record`, were it under the base key.
pub(super) fn verify(record: &[u8]) -> Option<Description> {
    inspect::check(Cursor::new(record), Address { unit: unit().id(), key: base_key() }).ok()
}
