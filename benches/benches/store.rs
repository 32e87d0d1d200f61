//! The cache on disk beside its floor, plain files, and beside its peer, cacache.

use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use criterion::{Bencher, Criterion, SamplingMode};
use jitkit_benches::scratch;
use jitkit_cache::{
    Cache, FunctionCache, Inputs, Overload, RawBytes, Saved, Settings, Store, Unit,
};
use tempfile::NamedTempFile;

const SIZES: [(&str, usize); 4] =
    [("4KiB", 4 << 10), ("64KiB", 64 << 10), ("1MiB", 1 << 20), ("16MiB", 16 << 20)];

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .sample_size(30)
        .configure_from_args();
    hit(&mut criterion);
    put(&mut criterion);
    scale(&mut criterion);
    criterion.final_summary();
}

fn open(root: &Path) -> Store {
    Settings::new().dir(root).open().unwrap()
}

fn cache(store: &Store, unit: u64) -> FunctionCache<RawBytes> {
    FunctionCache::new(store.clone(), Unit::new("bench", "module", &format!("f{unit}")), RawBytes)
}

/// A compiler's usual inputs. Hashing them is timed, as a caller would pay for it.
fn inputs(overload: u64) -> Inputs {
    Inputs::new()
        .signature("(int64, float64[:])")
        .target("x86_64-unknown-linux-gnu")
        .compiler_version("1.2.3")
        .flags("opt=3")
        .code(&overload.to_le_bytes())
        .closure(b"")
}

fn payload(len: usize) -> Overload<Vec<u8>> {
    Overload::new((0..len).map(|i| (i.wrapping_mul(2_654_435_761) >> 13) as u8).collect())
}

fn save(cache: &FunctionCache<RawBytes>, overload: u64, payload: &Overload<Vec<u8>>) {
    assert_eq!(cache.save_overload(&inputs(overload), payload), Saved::Stored);
}

fn load(cache: &FunctionCache<RawBytes>, overload: u64) -> Vec<u8> {
    cache.get_or_compile(&inputs(black_box(overload)), |_| Err("a miss")).unwrap().artifact
}

fn hit(criterion: &mut Criterion) {
    for (label, len) in SIZES {
        let (root, payload) = (scratch(), payload(len));
        let mut group = criterion.benchmark_group(format!("hit/{label}"));

        let plain = root.path().join("plain");
        fs::write(&plain, &payload.artifact).unwrap();
        group.bench_function("floor", |b| b.iter(|| fs::read(&plain).unwrap()));

        let cache = cache(&open(root.path()), 0);
        save(&cache, 0, &payload);
        group.bench_function("jitkit", |b| b.iter(|| load(&cache, 0)));

        let peer = root.path().join("cacache");
        cacache::write_sync(&peer, "key", &payload.artifact).unwrap();
        group.bench_function("cacache", |b| b.iter(|| cacache::read_sync(&peer, "key").unwrap()));
    }
}

fn put(criterion: &mut Criterion) {
    for (label, len) in SIZES {
        let payload = payload(len);
        let mut group = criterion.benchmark_group(format!("put/{label}"));
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function("floor", |b| {
            time_puts(b, Path::to_owned, |root, n| {
                let mut file = NamedTempFile::new_in(root).unwrap();
                file.write_all(&payload.artifact).unwrap();
                file.persist(root.join(n.to_string())).unwrap();
            });
        });
        group.bench_function("jitkit", |b| {
            time_puts(b, |root| cache(&open(root), 0), |cache, n| save(cache, n, &payload));
        });
    }
}

/// Times puts under new names in a fresh folder. The first, which makes folders, is not timed.
fn time_puts<T>(bencher: &mut Bencher<'_>, set_up: impl Fn(&Path) -> T, put: impl Fn(&T, u64)) {
    bencher.iter_custom(|count| {
        let root = scratch();
        let target = set_up(root.path());
        put(&target, count);
        let started = Instant::now();
        (0..count).for_each(|n| put(&target, n));
        started.elapsed()
    });
}

fn scale(criterion: &mut Criterion) {
    let payload = payload(4 << 10);
    for (label, units, overloads) in
        [("1", 1, 1), ("1000-overloads", 1, 1_000), ("100000-entries", 10_000, 10)]
    {
        // Filled on first use, so that a run that filters these out does not pay for them.
        let root = std::cell::LazyCell::new(|| {
            let root = scratch();
            let store = open(root.path());
            for cache in (0..units).map(|unit| cache(&store, unit)) {
                (0..overloads).for_each(|overload| save(&cache, overload, &payload));
            }
            root
        });
        let mut group = criterion.benchmark_group(format!("scale/{label}"));
        group.bench_function("hit", |b| {
            let cache = cache(&open(root.path()), units / 2);
            b.iter(|| load(&cache, overloads / 2));
        });
        group.bench_function("open", |b| {
            let root = root.path();
            b.iter(|| open(root));
        });
    }
}
