//! Says how long the HTTP remote at the given URL takes to answer.

use jitkit_cache_core::{BoxError, Keyring};
use jitkit_cache_remote::{Endpoint, Remote};

fn main() -> Result<(), BoxError> {
    let endpoint = Endpoint::new(std::env::args().nth(1).ok_or("usage: ping_http http://HOST")?);
    let scheme = jitkit_cache_http::schemes().into_iter().find(|it| it.name() == endpoint.scheme());
    // Nothing is loaded, so any key will do.
    let remote =
        Remote::open(&scheme.ok_or("not a URL of HTTP")?, endpoint, Keyring::new([0; 32]))?;
    println!("{} answers in {:.1?}", remote.endpoint(), remote.ping()?);
    Ok(())
}
