//! Two stores, as on two machines, share one remote: the first compiles, and the second loads.

use std::time::Duration;

use jitkit_cache_core::Cache;
use jitkit_cache_core::{
    BoxError, FunctionCache, Inputs, Keyring, MemoryBackend, RawBytes, Store, Unit,
};
use jitkit_cache_remote::{Endpoint, Remote, Scheme, finish_uploads};

fn main() -> Result<(), BoxError> {
    let scheme = Scheme::new("memory", |_endpoint| Ok(MemoryBackend::new()));
    let remote = Remote::open(&scheme, Endpoint::new("memory://"), Keyring::ed25519([7; 32]))?;
    for machine in ["first", "second"] {
        let store = Store::builder().local(MemoryBackend::new()).remote(remote.clone()).build();
        let cache = FunctionCache::new(store, Unit::new("toy", "geometry", "area"), RawBytes);
        let inputs = Inputs::new().code("pi * r * r");
        let found = cache.get_or_compile(&inputs, |_| Ok::<_, BoxError>(vec![0xc3]))?;
        println!("{machine}: {:?}", found.origin);
        finish_uploads(Duration::from_secs(10));
    }
    Ok(())
}
