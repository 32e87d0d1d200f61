//! A remote hit beside its floor, the client's own bare GET of the same object.
//!
//! The servers share the machine with the benchmark, so the ways take turns in short rounds,
//! and each figure is a median over the rounds. It needs the `PATH` of `cargo xtask servers`.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use jitkit_benches::{median, report, scratch};
use jitkit_cache::{
    Address, Cache, Endpoint, FunctionCache, Inputs, Key, Keyring, Overload, RawBytes, Remote,
    Scheme, Settings, Store, Unit, finish_uploads,
};
use jitkit_cache_redis::RedisBackend;
use jitkit_cache_s3::S3Backend;
use jitkit_test_servers::{Minio, Redis};
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;

const SIZES: [(&str, usize); 3] = [("4KiB", 4 << 10), ("64KiB", 64 << 10), ("1MiB", 1 << 20)];
const ROUNDS: usize = 31;
/// Each has a unit of its own, and is loaded once in a round, as when a program starts.
const FUNCTIONS: usize = 20;

fn main() {
    if let Some(server) = Redis::start() {
        let mut client = redis::Client::open(server.url()).unwrap().get_connection().unwrap();
        let get = |address: Address<'_>| {
            let mut get = redis::cmd("GET");
            get.arg(format!("jitkit:{address}")).query::<Vec<u8>>(&mut client).unwrap()
        };
        compare(&Scheme::new("redis", RedisBackend::open), &server.url(), get);
    }
    if let Some(server) = Minio::start() {
        #[expect(
            deprecated,
            reason = "object_store's own client needs a provider; no TLS is used"
        )]
        rustls::crypto::ring::default_provider().install_default().unwrap();
        let mut builder = AmazonS3Builder::new().with_bucket_name(Minio::BUCKET);
        for (name, value) in Minio::CREDENTIALS {
            builder = builder.with_config(name.to_lowercase().parse().unwrap(), value);
        }
        let endpoint = format!("http://127.0.0.1:{}", server.port());
        let client = builder.with_endpoint(endpoint).with_allow_http(true).build().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let get = |address: Address<'_>| {
            let object = format!("jitkit/{address}").into();
            runtime.block_on(async { client.get(&object).await?.bytes().await }).unwrap()
        };
        let variables = server.variables();
        let open = move |endpoint: &Endpoint| S3Backend::open_with(endpoint, variables.clone());
        compare(&Scheme::new("s3", open), &server.url(), get);
    }
}

fn compare<T: AsRef<[u8]>>(scheme: &Scheme, url: &str, mut bare_get: impl FnMut(Address<'_>) -> T) {
    let remote = Remote::open(scheme, Endpoint::new(url), Keyring::new([7; 32])).unwrap();
    let alone = Store::builder().remote(remote.clone()).build();
    for (label, len) in SIZES {
        let units =
            Vec::from_iter((0..FUNCTIONS).map(|n| Unit::new("bench", label, &format!("f{n}"))));
        let payload =
            Overload::new((0..len).map(|i| (i.wrapping_mul(2_654_435_761) >> 13) as u8).collect());
        for cache in caches(&alone, &units) {
            cache.save_overload(&inputs(), &payload);
        }
        assert_eq!(finish_uploads(Duration::from_secs(60)), 0);

        let address = |unit| Address { unit: Unit::id(unit), key: Key::new(unit, &inputs()) };
        let addresses = Vec::from_iter(units.iter().map(address));
        let rounds = Vec::from_iter((0..ROUNDS).map(|_| {
            let root = scratch();
            let settings = Settings::new().dir(root.path());
            let keeping = settings.store_builder().unwrap().remote(remote.clone()).build();
            [
                time(&addresses, |&address| bare_get(address).as_ref().len()),
                time(&caches(&alone, &units), load),
                time(&caches(&keeping, &units), load),
                time(&addresses, |&address| keep(root.path(), address, bare_get(address).as_ref())),
            ]
        }));
        let name = format!("{}/{label}", scheme.name());
        report(&format!("{name}/bare-µs"), median(rounds.iter().map(|round| round[0] * 1e6)));
        for (way, label) in [(1, "hit"), (2, "kept"), (3, "written")] {
            report(&format!("{name}/{label}"), median(rounds.iter().map(|it| it[way] / it[0])));
        }
    }
}

/// The least that keeping an object takes: a folder for its unit, a write and a rename.
fn keep(root: &Path, address: Address<'_>, object: &[u8]) -> usize {
    let (temporary, unit) = (root.join("temporary"), root.join(address.unit.as_str()));
    fs::write(&temporary, object).unwrap();
    fs::create_dir(&unit).unwrap();
    fs::rename(temporary, unit.join("entry")).unwrap();
    object.len()
}

fn caches(store: &Store, units: &[Unit]) -> Vec<FunctionCache<RawBytes>> {
    units.iter().map(|unit| FunctionCache::new(store.clone(), unit.clone(), RawBytes)).collect()
}

/// A compiler's usual inputs. Hashing them is timed, as a caller would pay for it.
fn inputs() -> Inputs {
    Inputs::new()
        .signature("(int64, float64[:])")
        .target("x86_64-unknown-linux-gnu")
        .compiler_version("1.2.3")
        .flags("opt=3")
        .code(b"code")
}

fn load(cache: &FunctionCache<RawBytes>) -> usize {
    cache.get_or_compile(&inputs(), |_| Err("a miss")).unwrap().artifact.len()
}

/// The median time of one fetch, in seconds.
fn time<T>(items: &[T], mut fetch: impl FnMut(&T) -> usize) -> f64 {
    median(items.iter().map(|item| {
        let started = Instant::now();
        assert_ne!(black_box(fetch(item)), 0);
        started.elapsed().as_secs_f64()
    }))
}
