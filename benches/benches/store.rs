//! The cache on disk beside its floor, plain files, and beside its peer, cacache.

use std::cell::LazyCell;
use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use criterion::Criterion;
use jitkit_benches::{Side, compare, criterion, scratch};
use jitkit_cache::{
    Cache, FunctionCache, Inputs, Overload, RawBytes, Saved, Settings, Store, Unit,
};
use tempfile::{NamedTempFile, TempDir};
use twox_hash::XxHash3_128;

const SIZES: [(&str, usize); 4] =
    [("4KiB", 4 << 10), ("64KiB", 64 << 10), ("1MiB", 1 << 20), ("16MiB", 16 << 20)];

fn main() {
    let mut criterion = criterion();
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
        let (plain, peer) = (root.path().join("plain"), root.path().join("cacache"));
        let cache = cache(&open(root.path()), 0);
        fs::write(&plain, &payload.artifact).unwrap();
        save(&cache, 0, &payload);
        cacache::write_sync(&peer, "key", &payload.artifact).unwrap();
        let sides = [
            Side::new("floor", || fs::read(&plain).unwrap()),
            Side::new("summed", || XxHash3_128::oneshot(&fs::read(&plain).unwrap())),
            Side::new("jitkit", || load(&cache, 0)),
            Side::new("cacache", || cacache::read_sync(&peer, "key").unwrap()),
        ];
        compare(criterion, &format!("hit/{label}"), &sides);
    }
}

fn put(criterion: &mut Criterion) {
    for (label, len) in SIZES {
        let payload = payload(len);
        let plainly = |root: &PathBuf, n: u64| {
            let mut file = NamedTempFile::new_in(root).unwrap();
            file.write_all(&payload.artifact).unwrap();
            file.persist(root.join(n.to_string())).unwrap();
        };
        let sides = [
            Side::custom("floor", |count| time_puts(count, Path::to_owned, plainly)),
            Side::custom("jitkit", |count| {
                time_puts(count, |root| cache(&open(root), 0), |it, n| save(it, n, &payload))
            }),
        ];
        compare(criterion, &format!("put/{label}"), &sides);
    }
}

/// Times puts under new names in a fresh folder. The first, which makes folders, is not timed.
fn time_puts<T>(count: u64, set_up: impl Fn(&Path) -> T, put: impl Fn(&T, u64)) -> Duration {
    let root = scratch();
    let target = set_up(root.path());
    put(&target, count);
    let started = Instant::now();
    (0..count).for_each(|n| put(&target, n));
    started.elapsed()
}

fn scale(criterion: &mut Criterion) {
    let shapes = [("1", 1, 1), ("1000-overloads", 1, 1_000), ("100000-entries", 10_000, 10)];
    // Filled on first use, so that a run that filters these out does not pay for them.
    let caches = shapes.map(|(name, units, overloads)| {
        (name, overloads / 2, LazyCell::new(move || filled(units, overloads)))
    });
    let hits = caches.each_ref().map(|(name, n, it)| Side::new(name, || load(&it.1, *n)));
    compare(criterion, "scale/hit", &hits);
    let opens = caches.each_ref().map(|(name, _, it)| Side::new(name, || open(it.0.path())));
    compare(criterion, "scale/open", &opens);
}

/// A root, and the cache of its middle unit.
fn filled(units: u64, overloads: u64) -> (TempDir, FunctionCache<RawBytes>) {
    let (root, payload) = (scratch(), payload(4 << 10));
    let store = open(root.path());
    for cache in (0..units).map(|unit| cache(&store, unit)) {
        (0..overloads).for_each(|overload| save(&cache, overload, &payload));
    }
    (root, cache(&store, units / 2))
}
