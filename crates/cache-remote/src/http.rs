//! The HTTP client of the backends that speak HTTP.

use std::path::Path;

use jitkit_cache_core::Error;
use reqwest::ClientBuilder;
use url::{Host, Url};

use crate::tls::{self, Trust};

/// A client for `server`, with no timeouts of its own. For `https` it reads the certificates,
/// which takes milliseconds, so leave it to the first request.
///
/// # Errors
///
/// As for [`Trust::load`], with `ca_file` and `setting`.
pub fn client(server: &Url, ca_file: Option<&Path>, setting: &str) -> Result<ClientBuilder, Error> {
    let is_tls = server.scheme() == "https";
    let trust = if is_tls { Trust::load(ca_file, setting)? } else { Trust::nobody() };
    let builder = reqwest::Client::builder()
        .user_agent(concat!("jitkit/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls::client_config(trust)?)
        .https_only(is_tls)
        .http1_only();
    // A proxy could not reach a server on this machine.
    Ok(if is_loopback(server) { builder.no_proxy() } else { builder })
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}
