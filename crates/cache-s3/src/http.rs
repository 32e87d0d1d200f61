//! The HTTP client under object_store.
//!
//! object_store's own client would read the system's certificates while the backend is opened. It
//! would also need a process-wide cryptography provider, which is the host program's to choose.

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use async_trait::async_trait;
use jitkit_cache_core::BoxError;
use jitkit_cache_remote::http;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use url::Url;

/// Makes the clients for the bucket and for the sources of credentials.
#[derive(Clone, Debug)]
pub(crate) struct Connector {
    pub(crate) ca_bundle: Option<PathBuf>,
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(LazyClient { connector: self.clone(), client: OnceLock::new() }))
    }
}

/// A client for one server. Certificates take milliseconds to read, so it waits for a request.
#[derive(Debug)]
struct LazyClient {
    connector: Connector,
    client: OnceLock<Result<reqwest::Client, String>>,
}

impl LazyClient {
    fn build(&self, request: &HttpRequest) -> Result<reqwest::Client, BoxError> {
        let server = Url::parse(&request.uri().to_string())?;
        Ok(http::client(&server, self.connector.ca_bundle.as_deref(), "AWS_CA_BUNDLE")?.build()?)
    }
}

#[async_trait]
impl HttpService for LazyClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        match self.client.get_or_init(|| self.build(&request).map_err(|cause| cause.to_string())) {
            Ok(client) => client.call(request).await,
            Err(why) => Err(HttpError::new(HttpErrorKind::Unknown, io::Error::other(why.clone()))),
        }
    }
}
