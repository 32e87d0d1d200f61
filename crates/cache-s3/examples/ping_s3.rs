//! Says how long the S3 remote at the given URL takes to answer.

use jitkit_cache_core::{BoxError, Keyring};
use jitkit_cache_remote::{Endpoint, Remote, Scheme};
use jitkit_cache_s3::S3Backend;

fn main() -> Result<(), BoxError> {
    let url = std::env::args().nth(1).ok_or("usage: ping_s3 s3://BUCKET")?;
    let scheme = Scheme::new("s3", S3Backend::open);
    // Nothing is loaded, so any key will do.
    let remote = Remote::open(&scheme, Endpoint::new(url), Keyring::ed25519([0; 32]))?;
    println!("{} answers in {:.1?}", remote.endpoint(), remote.ping()?);
    Ok(())
}
