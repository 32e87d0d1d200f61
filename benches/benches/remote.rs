//! A signed, compressed hit over a network, beside the client's own bare GET of the plain payload.
//!
//! The servers share the machine with the benchmark, so the ways take turns in short rounds,
//! and each figure is a median over the rounds. It needs the `PATH` of `cargo xtask servers`.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs};

use ed25519_dalek::{Signer, SigningKey};
use jitkit_benches::{median, report};
use jitkit_cache::{
    Address, Cache, Endpoint, FunctionCache, Inputs, Key, Keyring, Overload, RawBytes, Remote,
    RemoteLayer, Scheme, Store, Unit, finish_uploads,
};
use jitkit_cache_redis::RedisBackend;
use jitkit_cache_s3::S3Backend;
use jitkit_test_servers::{Minio, Pace, Redis, Relay};
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;

const SIZES: [(&str, usize); 3] = [("4KiB", 4 << 10), ("64KiB", 64 << 10), ("1MiB", 1 << 20)];
const ROUNDS: usize = 15;
/// Each has a unit of its own, and is loaded once in a round, as when a program starts.
const FUNCTIONS: usize = 20;

fn main() {
    if let Some(server) = Redis::start() {
        let relay = Relay::to(server.port());
        let url = format!("redis://127.0.0.1:{}", relay.port());
        let mut client = redis::Client::open(&*url).unwrap().get_connection().unwrap();
        let get = |address: Address<'_>| {
            let mut get = redis::cmd("GET");
            get.arg(format!("jitkit:{address}")).query::<Vec<u8>>(&mut client).unwrap().len()
        };
        compare(&Scheme::new("redis", RedisBackend::open), &url, &relay, get);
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
        let relay = Relay::to(server.port());
        let endpoint = format!("http://127.0.0.1:{}", relay.port());
        let client = builder.with_endpoint(&endpoint).with_allow_http(true).build().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let get = |address: Address<'_>| {
            let object = format!("jitkit/{address}").into();
            runtime.block_on(async { client.get(&object).await?.bytes().await }).unwrap().len()
        };
        let open = |endpoint: &Endpoint| S3Backend::open_with(endpoint, Minio::CREDENTIALS);
        let url = format!("{}?endpoint={endpoint}", server.url());
        compare(&Scheme::new("s3", open), &url, &relay, get);
    }
}

fn compare(
    scheme: &Scheme,
    url: &str,
    relay: &Relay,
    mut bare_get: impl FnMut(Address<'_>) -> usize,
) {
    let remote = Remote::open(scheme, Endpoint::new(url), Keyring::ed25519([7; 32])).unwrap();
    let store = Store::builder().remote(remote.clone()).build();
    // Real machine code, in pieces from all over this program.
    let program = fs::read(env::current_exe().unwrap()).unwrap();
    for (label, len) in SIZES {
        let units =
            Vec::from_iter((0..FUNCTIONS).map(|n| Unit::new("bench", label, &format!("f{n}"))));
        let plain = |unit| Address { unit: Unit::id(unit), key: Key::new(unit, &Inputs::new()) };
        let (plain, caches) = (Vec::from_iter(units.iter().map(plain)), caches(&store, &units));
        relay.set(Pace::Full);
        for (n, (cache, &address)) in caches.iter().zip(&plain).enumerate() {
            let code = &program[(program.len() - len) * n / FUNCTIONS..][..len];
            cache.save_overload(&inputs(), &Overload::new(code.to_vec()));
            remote.backend().put(address, code).unwrap();
        }
        assert_eq!(finish_uploads(Duration::from_secs(60)), 0);

        for (network, pace) in [("loopback", Pace::Full), ("gigabit", Pace::Gigabit)] {
            relay.set(pace);
            let ratio = |_| time(&caches, load) / time(&plain, |&address| bare_get(address));
            report(&format!("{}/{label}/{network}", scheme.name()), median((0..ROUNDS).map(ratio)));
        }

        let key = SigningKey::from_bytes(&[7; 32]);
        let (signature, key) = (key.sign(&[0; 32]), key.verifying_key());
        let mut get_and_check = |&address: &Address<'_>| {
            let len = bare_get(address);
            key.verify_strict(black_box(&[0; 32]), &signature).unwrap();
            len
        };
        let ratio = |_| time(&caches, load) / time(&plain, &mut get_and_check);
        report(&format!("{}/{label}/checked", scheme.name()), median((0..ROUNDS).map(ratio)));
    }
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
