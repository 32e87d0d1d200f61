//! A hit on real modules, beside a hit in wasmtime's own cache.

use std::cell::LazyCell;

use criterion::Criterion;
use jitkit_benches::{Side, compare, criterion, scratch, wasm_input};
use jitkit_cache::Settings;
use jitkit_cache_wasmtime::{Origin, load_module};
use wasmtime::{Cache, CacheConfig, Config, Engine, Module};

fn main() {
    let mut criterion = criterion();
    for name in ["tree-sitter", "sql", "esbuild"] {
        hit(&mut criterion, name);
    }
    criterion.final_summary();
}

fn hit(criterion: &mut Criterion, name: &str) {
    let root = scratch();
    let wasm = LazyCell::new(|| wasm_input(name));

    let mut config = CacheConfig::new();
    // Or else its worker recompresses the entry during the measurement, on one of our cores.
    config
        .with_directory(root.path().join("own"))
        .with_optimized_compression_usage_counter_threshold(u64::MAX);
    let own = Cache::new(config).unwrap();
    let engine = Engine::new(Config::new().cache(Some(own.clone()))).unwrap();
    let warm = LazyCell::new(|| Module::new(&engine, &*wasm).unwrap());
    let peer = Side::new("own-cache", || {
        LazyCell::force(&warm);
        Module::new(&engine, &*wasm).unwrap();
        assert_eq!(own.cache_misses(), 1);
    });

    let (store, engine) = (Settings::new().dir(root.path()).open().unwrap(), Engine::default());
    let load = || load_module(&store, &engine, name, &wasm).unwrap().origin;
    let warm = LazyCell::new(load);
    let ours = Side::new("jitkit", || {
        LazyCell::force(&warm);
        assert_eq!(load(), Origin::Loaded);
    });
    compare(criterion, &format!("wasmtime/{name}"), &[peer, ours]);
}
