//! Says how long the Redis remote at the given URL takes to answer.

use jitkit_cache_core::{BoxError, Keyring};
use jitkit_cache_redis::RedisBackend;
use jitkit_cache_remote::{Endpoint, Remote, Scheme};

fn main() -> Result<(), BoxError> {
    let url = std::env::args().nth(1).ok_or("usage: ping_redis redis://HOST")?;
    let scheme = Scheme::new("redis", RedisBackend::open);
    // Nothing is loaded, so any key will do.
    let remote = Remote::open(&scheme, Endpoint::new(url), Keyring::ed25519([0; 32]))?;
    println!("{} answers in {:.1?}", remote.endpoint(), remote.ping()?);
    Ok(())
}
