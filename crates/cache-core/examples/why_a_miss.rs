//! Compiles one function four times, and prints why each was or was not a hit.

use std::convert::Infallible;

use jitkit_cache_core::{Cache, FunctionCache, Inputs, MemoryBackend, RawBytes, Store, Unit};

fn main() {
    let store =
        Store::builder().local(MemoryBackend::new()).observe(|event| println!("{event}")).build();
    let cache = FunctionCache::new(store, Unit::new("toy", "geometry", "area"), RawBytes);
    for (signature, flags) in [("f64", "-O1"), ("f64", "-O1"), ("f64", "-O2"), ("f32", "-O2")] {
        let inputs = Inputs::new().signature(signature).flags(flags).code("pi * r * r");
        let Ok(_) = cache.get_or_compile(&inputs, |_| Ok::<_, Infallible>(vec![0xc3]));
    }
}
