//! A store that compiles on a hit too.

use std::convert::Infallible;

use jitkit_cache_core::*;

use crate::toy::{Events, Toy, reason, unit};

fn verifying(backend: &MemoryBackend) -> (Store, Events) {
    Events::of(Store::builder().local(backend.clone()).verify(true))
}

#[test]
fn a_miss_is_saved_as_usual_and_a_sound_hit_gives_no_warning() {
    let (toy, (store, events)) = (Toy::default(), verifying(&MemoryBackend::new()));
    let reasons = [(); 2].map(|()| reason(toy.run(&store, "rate")));
    assert_eq!(reasons, ["first time", "to verify its entry"]);
    assert_eq!(events.lines(Level::INFO).last().unwrap(), "m.f: verified, its entry is the same");
    assert_eq!(events.lines(Level::WARN), [""; 0]);
}

#[test]
fn an_input_that_is_missing_from_the_key_is_reported_and_the_fresh_code_is_used() {
    let (store, events) = verifying(&MemoryBackend::new());
    let cache = FunctionCache::new(store, unit(), RawBytes);
    for code in ["add 1", "add 2", "add 12", "add 1"] {
        let Ok(it) = cache.get_or_compile(&Inputs::new(), |_| Ok::<_, Infallible>(code.into()));
        assert_eq!(it.artifact, code.as_bytes());
    }
    let offsets = events.all().into_iter().filter_map(|event| match event.kind {
        EventKind::Verified { differs_at, .. } => Some((differs_at, event.level)),
        _ => None,
    });
    let expected = [(Some(4), Level::WARN), (Some(5), Level::WARN), (None, Level::INFO)];
    assert_eq!(offsets.collect::<Vec<_>>(), expected);
}
