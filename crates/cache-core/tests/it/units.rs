//! Switching, flushing and refusing, one unit at a time.

use jitkit_cache_core::*;

use crate::toy::{Events, Toy, get, unit};

fn two_warm_units() -> [FunctionCache<RawBytes>; 2] {
    let store = Store::new(MemoryBackend::new());
    let caches = [unit(), unit().with_prefix("wrapper")];
    let caches = caches.map(|unit| FunctionCache::new(store.clone(), unit, RawBytes));
    caches.iter().for_each(|cache| drop(get(cache, &Inputs::new())));
    caches
}

#[test]
fn a_disabled_unit_neither_loads_nor_saves_and_keeps_its_entries() {
    let ([cache, neighbour], old, new) = (two_warm_units(), Inputs::new(), Inputs::new().code(""));
    cache.disable();
    assert_eq!(get(&cache, &old), Origin::Compiled(Miss::Disabled));
    assert_eq!(get(&cache, &new), Origin::Compiled(Miss::Disabled));
    assert_eq!(get(&neighbour, &old), Origin::Loaded);
    cache.enable();
    assert_eq!(get(&cache, &old), Origin::Loaded);
    assert!(cache.load_overload(&new).is_err());
}

#[test]
fn a_flush_empties_one_unit() {
    let [cache, neighbour] = two_warm_units();
    cache.flush();
    assert_eq!(get(&cache, &Inputs::new()), Origin::Compiled(Miss::FirstTime));
    assert_eq!(get(&neighbour, &Inputs::new()), Origin::Loaded);
}

#[test]
fn the_null_cache_always_compiles() {
    let cache: Box<dyn Cache<Artifact = Vec<u8>>> = Box::new(NullCache::new());
    cache.enable();
    for _ in 0..2 {
        assert_eq!(get(&cache, &Inputs::new()), Origin::Compiled(Miss::Disabled));
    }
    assert_eq!(cache.cache_path(), None);
}

#[test]
fn a_refusal_saves_nothing_and_warns_once_with_function_file_line_and_reason() {
    let (toy, backend) = (Toy::default(), MemoryBackend::new());
    let (store, events) = Events::of(Store::builder().local(backend.clone()));
    let cache = FunctionCache::new(store, unit(), &toy).defined_at("m.toy", 7);
    let overload = Overload::new("load 0x7f00".to_string());
    cache.clone().quiet().save_overload(&Inputs::new(), &overload);
    for signature in ["int", "float", "int"] {
        let saved = cache.save_overload(&Inputs::new().signature(signature), &overload);
        assert_eq!(saved, Saved::Uncachable("it uses dynamic globals".into()));
    }
    assert_eq!(backend.list(unit().id(), usize::MAX).unwrap(), []);
    assert_eq!(
        events.lines(Level::WARN),
        ["m.f(int): cannot be cached: it uses dynamic globals (defined at m.toy:7)"]
    );
}

#[test]
fn a_source_that_cannot_be_stamped_is_uncachable_and_an_unnamed_one_needs_no_stamp() {
    #[derive(Debug)]
    struct Blind;
    impl Locator for Blind {
        fn root(&self, _: &Source) -> Option<Root> {
            None
        }
        fn stamp(&self, _: &Source) -> Result<Fingerprint, Error> {
            Err(Error::new(ErrorKind::Io, "the executable is gone"))
        }
    }
    let [cache, _] = two_warm_units();
    let origin = |source| get(&cache.clone().with_source(&Blind, &source), &Inputs::new());
    assert_eq!(origin(Source::frozen("m", 1)), Origin::Uncachable("the executable is gone".into()));
    assert_eq!(origin(Source::Unnamed), Origin::Loaded);
}
