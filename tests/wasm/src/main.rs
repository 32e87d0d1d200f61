//! A miss and then a hit, for a platform that has no clock, threads or files.

use std::convert::Infallible;

use jitkit_cache_core::{
    Cache, FunctionCache, Inputs, MemoryBackend, Origin, RawBytes, Store, Unit,
};

fn main() {
    let store = Store::builder().local(MemoryBackend::new()).build();
    let cache = FunctionCache::new(store, Unit::new("toy", "geometry", "area"), RawBytes);
    let inputs = Inputs::new().code("pi * r * r");

    let Ok(miss) = cache.get_or_compile(&inputs, |_| Ok::<_, Infallible>(vec![1]));
    assert_ne!(miss.origin, Origin::Loaded);
    let Ok(hit) = cache.get_or_compile(&inputs, |_| Ok::<_, Infallible>(vec![2]));
    assert_eq!((hit.origin, hit.artifact), (Origin::Loaded, vec![1]));
}

#[test]
fn a_miss_is_followed_by_a_hit() {
    main();
}
