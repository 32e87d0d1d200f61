//! A hit on real modules, beside a hit in wasmtime's own cache.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use jitkit_benches::{scratch, wasm_input};
use jitkit_cache::Settings;
use jitkit_cache_wasmtime::{Origin, load_module};
use wasmtime::{Cache, CacheConfig, Config, Engine, Module};

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(4))
        .sample_size(20)
        .configure_from_args();
    for name in ["tree-sitter", "sql", "esbuild"] {
        hit(&mut criterion, name);
    }
    criterion.final_summary();
}

fn hit(criterion: &mut Criterion, name: &str) {
    let root = scratch();
    let wasm = LazyCell::new(|| wasm_input(name));
    let mut group = criterion.benchmark_group(format!("wasmtime/{name}"));
    group.sampling_mode(SamplingMode::Flat);

    let mut config = CacheConfig::new();
    // Or else its worker recompresses the entry during the measurement, on one of our cores.
    config
        .with_directory(root.path().join("own"))
        .with_optimized_compression_usage_counter_threshold(u64::MAX);
    let own = Cache::new(config).unwrap();
    let engine = Engine::new(Config::new().cache(Some(own.clone()))).unwrap();
    let warm = LazyCell::new(|| Module::new(&engine, &*wasm).unwrap());
    group.bench_function("own-cache", |b| {
        LazyCell::force(&warm);
        b.iter(|| Module::new(&engine, &*wasm).unwrap());
        assert_eq!(own.cache_misses(), 1);
    });

    let (store, engine) = (Settings::new().dir(root.path()).open().unwrap(), Engine::default());
    let load = || load_module(&store, &engine, name, &wasm).unwrap().origin;
    let warm = LazyCell::new(load);
    group.bench_function("jitkit", |b| {
        LazyCell::force(&warm);
        b.iter(|| assert_eq!(load(), Origin::Loaded));
    });
}
