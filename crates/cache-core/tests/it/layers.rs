//! Stacks of backends, how much they are asked, and what happens when one fails.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use jitkit_cache_core::*;

use crate::toy::{Events, Toy, base_address, unit};

fn len(backend: &MemoryBackend) -> usize {
    backend.list(unit().id(), usize::MAX).unwrap().len()
}

/// Counts its reads; or fails at everything; or forgets to replace.
#[derive(Debug, Default)]
struct Spy {
    inner: MemoryBackend,
    reads: AtomicUsize,
    broken: bool,
    never_replaces: bool,
}

impl Spy {
    fn inner(&self) -> Result<&MemoryBackend, Error> {
        if self.broken { Err(Error::new(ErrorKind::Io, "it is on fire")) } else { Ok(&self.inner) }
    }
}

impl Backend for Spy {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.reads.fetch_add(1, SeqCst);
        self.inner()?.get(address)
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        if self.never_replaces && self.get(address)?.is_some() {
            return Ok(());
        }
        self.inner()?.put(address, record)
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.inner()?.remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.inner()?.list(unit, limit)
    }
}

#[test]
fn backends_conform_with_locks_and_without() {
    conformance::check(MemoryBackend::new());
    conformance::check(Spy::default());
}

#[test]
#[should_panic(expected = "breaks the rule \"a put replaces\"")]
fn the_conformance_suite_catches_a_faulty_backend() {
    conformance::check(Spy { never_replaces: true, ..Spy::default() });
}

#[test]
fn a_hit_is_one_read_or_two_and_a_miss_a_bounded_number() {
    let (toy, spy) = (Toy::default(), Arc::new(Spy::default()));
    let store = Store::new(spy.clone());
    (0..200).for_each(|n| drop(toy.run(&store, &n.to_string())));
    toy.run(&store, "rate");
    let reads = |source| {
        spy.reads.store(0, SeqCst);
        toy.run(&store, source);
        spy.reads.load(SeqCst)
    };
    assert_eq!([reads("7"), reads("rate"), reads("x")], [1, 2, 2 + 32]);
}

#[test]
fn the_next_layer_is_tried_when_no_set_of_a_manifest_matches() {
    let (toy, [local, image]) = (Toy::default(), [(); 2].map(|()| MemoryBackend::new()));
    toy.set("rate", "1");
    toy.run(&Store::new(image.clone()), "rate");
    let store = Store::builder().read_only(image.clone()).local(local.clone()).build();
    toy.set("rate", "2");
    toy.run(&store, "rate");
    toy.set("rate", "1");
    assert_eq!(toy.run(&store, "rate"), Origin::Loaded);
    assert_eq!([len(&local), len(&image)], [2, 2], "neither was copied to the other");
}

#[test]
fn a_store_that_is_switched_off_uses_no_layer_that_is_added_later() {
    let store = Store::builder().enabled(false).read_only(MemoryBackend::new()).build();
    assert_eq!(Toy::default().run(&store, "x"), Origin::Compiled(Miss::Disabled));
}

#[test]
fn a_flush_touches_only_the_local_layer() {
    let (toy, layers) = (Toy::default(), [(); 2].map(|()| MemoryBackend::new()));
    layers.iter().for_each(|layer| drop(toy.run(&Store::new(layer.clone()), "x")));
    let [local, image] = layers.clone();
    let store = Store::builder().local(local).read_only(image).build();
    FunctionCache::new(store, unit(), &toy).flush();
    assert_eq!(layers.each_ref().map(len), [0, 1]);
}

#[test]
fn damage_in_one_layer_does_not_hide_the_next() {
    let (toy, unit, [local, image]) =
        (Toy::default(), unit(), [(); 2].map(|()| MemoryBackend::new()));
    toy.run(&Store::new(image.clone()), "x");
    local.put(base_address(&unit, "x"), b"junk").unwrap();
    let store = Store::builder().local(local.clone()).read_only(image).build();
    assert_eq!(toy.run(&store, "x"), Origin::Loaded);
    assert_eq!(len(&local), 0);
}

#[test]
fn a_failing_backend_fails_no_compile_and_warns_once_for_each_operation() {
    let toy = Toy::default();
    let (store, events) =
        Events::of(Store::builder().local(Spy { broken: true, ..Spy::default() }));
    for source in ["x", "y", "rate"] {
        let unavailable = Miss::Unavailable("it is on fire".into());
        assert_eq!(toy.run(&store, source), Origin::Compiled(unavailable));
    }
    assert_eq!(events.lines(Level::WARN), ["m.f: going on without the cache: it is on fire"; 2]);
}
