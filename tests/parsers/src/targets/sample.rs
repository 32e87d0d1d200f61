//! One overload of a toy compiler, whose records the targets replace.

use std::convert::Infallible;
use std::io::Cursor;
use std::sync::LazyLock;

use jitkit_cache::inspect::{self, Description};
use jitkit_cache::{
    Address, Backend, BoxError, Cache, CacheImpl, Fingerprint, FunctionCache, Inputs, Key,
    MemoryBackend, Origin, Payload, Store, Unit,
};
use jitkit_cache_codelib::{LibraryCache, LibraryCacheFactory, make_library_cache};

/// Its code is the `rate` that it was compiled with, which is also its one dependency.
pub(super) struct Toy {
    pub(super) rate: u8,
}

impl CacheImpl for Toy {
    type Artifact = Vec<u8>;

    fn reduce(&self, code: &Vec<u8>) -> Result<Vec<u8>, BoxError> {
        Ok(code.clone())
    }

    fn rebuild(&self, payload: Payload) -> Result<Vec<u8>, BoxError> {
        Ok(payload.into_vec())
    }

    fn resolve(&self, lookup: &str) -> Result<Option<Fingerprint>, BoxError> {
        match lookup {
            "rate" => Ok(Some(Fingerprint::of([self.rate]))),
            "absent" => Ok(None),
            _ => Err("no such name".into()),
        }
    }
}

impl Toy {
    /// Whether it had to be compiled. Either way the code must be right.
    pub(super) fn get(self, backend: &MemoryBackend) -> bool {
        let rate = self.rate;
        let cache = FunctionCache::new(Store::new(backend.clone()), unit(), self);
        let Ok(overload) = cache.get_or_compile(&inputs(), |dependencies| {
            dependencies.record("rate", Some(Fingerprint::of([rate])));
            dependencies.record("absent", None);
            Ok::<_, Infallible>(vec![rate])
        });
        assert_eq!(overload.artifact, [rate], "wrong code");
        overload.origin != Origin::Loaded
    }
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
    rates.into_iter().for_each(|rate| assert!(Toy { rate }.get(&backend)));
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
