//! Says how long the HTTP remote at the given URL takes to answer.

use jitkit_cache_core::{BoxError, Keyring};
use jitkit_cache_http::HttpBackend;
use jitkit_cache_remote::{Endpoint, Remote, Scheme};

fn main() -> Result<(), BoxError> {
    let url = std::env::args().nth(1).ok_or("usage: ping_http http://HOST")?;
    let scheme = Scheme::new("http", HttpBackend::open);
    // Nothing is loaded, so any key will do.
    let remote = Remote::open(&scheme, Endpoint::new(url), Keyring::ed25519([0; 32]))?;
    println!("{} answers in {:.1?}", remote.endpoint(), remote.ping()?);
    Ok(())
}
