//! The HTTP client under object_store.
//!
//! Its own would read the system's certificates while the backend is opened, and would need a
//! process-wide choice of cryptography, which is the host program's to make.

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use async_trait::async_trait;
use jitkit_cache_core::BoxError;
use jitkit_cache_remote::tls;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use rustls::RootCertStore;
use url::{Host, Url};

/// Makes the clients for the bucket and for the sources of credentials.
#[derive(Clone, Debug)]
pub(crate) struct Connector {
    ca_bundle: Option<PathBuf>,
    /// A proxy could not reach a server on this machine.
    is_local: bool,
}

impl Connector {
    pub(crate) fn new(server: Option<&Url>, ca_bundle: Option<impl Into<PathBuf>>) -> Self {
        let is_local = server.and_then(Url::host).is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        });
        Self { ca_bundle: ca_bundle.map(Into::into), is_local }
    }

    fn build(&self, is_tls: bool) -> Result<reqwest::Client, BoxError> {
        let roots = match is_tls {
            true => tls::roots(self.ca_bundle.as_deref(), "AWS_CA_BUNDLE")?,
            false => RootCertStore::empty(),
        };
        let builder = reqwest::Client::builder()
            .user_agent(concat!("jitkit/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls::client_config(roots)?)
            .https_only(is_tls)
            .http1_only();
        Ok(if self.is_local { builder.no_proxy() } else { builder }.build()?)
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let allows_http = options.get_config_value(&object_store::ClientConfigKey::AllowHttp);
        Ok(HttpClient::new(LazyClient {
            connector: self.clone(),
            allows_http: allows_http.as_deref() == Some("true"),
            plain: OnceLock::new(),
            secure: OnceLock::new(),
        }))
    }
}

/// Certificates take milliseconds to read, so they wait for a request that needs them.
#[derive(Debug)]
struct LazyClient {
    connector: Connector,
    allows_http: bool,
    plain: OnceLock<Result<reqwest::Client, String>>,
    secure: OnceLock<Result<reqwest::Client, String>>,
}

#[async_trait]
impl HttpService for LazyClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_tls = !self.allows_http || request.uri().scheme_str() != Some("http");
        let client = if is_tls { &self.secure } else { &self.plain };
        match client.get_or_init(|| self.connector.build(is_tls).map_err(|it| it.to_string())) {
            Ok(client) => client.call(request).await,
            Err(why) => Err(HttpError::new(HttpErrorKind::Unknown, io::Error::other(why.clone()))),
        }
    }
}
