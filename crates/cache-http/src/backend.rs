//! Records as files on a web server, each at `PREFIX/jitkit-cache/unit/key`.

use std::fmt;
use std::sync::OnceLock;

use jitkit_cache_core::{Address, Backend, Blob, Error, ErrorKind, Key, MAX_RECORD_LEN, UnitId};
use jitkit_cache_remote::{Deadline, Endpoint, Worker, http};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use url::Url;

use crate::config::Config;
use crate::failure::{CA_FILE, refused, unanswered};

/// The body of an answer other than a record is read up to this size, to keep the connection.
const MAX_PAGE_LEN: u64 = 64 << 10;

/// A folder on a web server. Every request keeps to the endpoint's timeouts. It cannot list.
pub struct HttpBackend {
    endpoint: Endpoint,
    config: Config,
    /// Only reads follow redirections: a PUT would turn into a GET, and seem to have worked.
    reader: OnceLock<Result<Client, Error>>,
    writer: OnceLock<Result<Client, Error>>,
    worker: Worker,
}

impl HttpBackend {
    /// Checks the URL. Nothing is read, and no connection or thread is made, until the first request.
    ///
    /// # Errors
    ///
    /// If the URL is malformed, or has an unknown option.
    pub fn open(endpoint: &Endpoint) -> Result<Self, Error> {
        let config =
            Config::parse(endpoint.url()).map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
        let (reader, writer, worker) = Default::default();
        Ok(Self { endpoint: endpoint.clone(), config, reader, writer, worker })
    }

    fn url(&self, address: Address<'_>) -> Url {
        self.config.base.join(&address.to_string()).expect("an address is a plain path")
    }

    fn client(&self, method: &Method) -> Result<&Client, Error> {
        let Config { base, ca_file, .. } = &self.config;
        let (client, redirections) = match *method {
            // A redirection to `https://` could not be verified, since an `http://` client loads no
            // certificates.
            Method::GET if base.scheme() == "http" => (&self.reader, only_to_http()),
            Method::GET => (&self.reader, Policy::default()),
            _ => (&self.writer, Policy::none()),
        };
        let build = || {
            let builder = http::client(base, ca_file.as_deref(), CA_FILE)?;
            builder.redirect(redirections).build().map_err(unanswered)
        };
        client.get_or_init(build).as_ref().map_err(Error::clone)
    }

    fn request(
        &self,
        method: Method,
        url: Url,
        body: Option<&[u8]>,
    ) -> Result<(StatusCode, Vec<u8>), Error> {
        let deadline = Deadline::start(&self.endpoint);
        let mut request = self.config.log_in(self.client(&method)?.request(method, url))?;
        if let Some(body) = body {
            deadline.sent(body.len());
            // Some servers refuse an empty body that has no length.
            request =
                request.header(reqwest::header::CONTENT_LENGTH, body.len()).body(body.to_vec());
        }
        self.worker.run(exchange(request, deadline))?
    }

    /// Makes the folder at `url`, and those above it, as WebDAV wants before a PUT. Says whether it
    /// is there now.
    fn make_folder(&self, url: Url) -> Result<bool, Error> {
        let mkcol = Method::from_bytes(b"MKCOL").expect("a valid method");
        let make = || self.request(mkcol.clone(), url.clone(), None).map(|(status, _)| status);
        let mut status = make()?;
        let parent = url.join("..").ok().filter(|parent| parent.path() != "/");
        if let (StatusCode::CONFLICT | StatusCode::NOT_FOUND, Some(parent)) = (status, parent)
            && self.make_folder(parent)?
        {
            status = make()?;
        }
        // 405 means that the folder exists, as when another writer has just made it.
        Ok(status.is_success() || status == StatusCode::METHOD_NOT_ALLOWED)
    }
}

fn only_to_http() -> Policy {
    Policy::custom(|attempt| match attempt.url().scheme() {
        "http" => Policy::default().redirect(attempt),
        _ => attempt.stop(),
    })
}

async fn exchange(
    request: RequestBuilder,
    deadline: Deadline,
) -> Result<(StatusCode, Vec<u8>), Error> {
    let again = request.try_clone();
    let mut response = match (deadline.wait_for(request.send()).await?, again) {
        // The server may have closed an idle connection just as we took it.
        (Err(error), Some(again)) if !error.is_connect() => deadline.wait_for(again.send()).await?,
        (sent, _) => sent,
    }
    .map_err(unanswered)?;

    let (status, mut body) = (response.status(), Vec::new());
    let limit = if status == StatusCode::OK { MAX_RECORD_LEN } else { MAX_PAGE_LEN };
    let announced = response.content_length().unwrap_or(0);
    while announced <= limit && body.len() as u64 <= limit {
        let Some(piece) = deadline.wait_for(response.chunk()).await?.map_err(unanswered)? else {
            return Ok((status, body));
        };
        deadline.received(piece.len());
        if body
            .try_reserve((announced as usize).saturating_sub(body.len()).max(piece.len()))
            .is_err()
        {
            break;
        }
        body.extend_from_slice(&piece);
    }
    match status {
        StatusCode::OK => {
            let why = "the answer exceeds the limit of 4 GiB, or the free memory";
            Err(Error::new(ErrorKind::TooLarge, why))
        }
        _ => Ok((status, body)),
    }
}

impl Backend for HttpBackend {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        match self.request(Method::GET, self.url(address), None)? {
            (StatusCode::OK, record) => Ok(Some(record.into())),
            (StatusCode::NOT_FOUND | StatusCode::GONE, _) => Ok(None),
            (status, _) => Err(refused(&Method::GET, status)),
        }
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        let url = self.url(address);
        let put = || self.request(Method::PUT, url.clone(), Some(record)).map(|(status, _)| status);
        let mut status = put()?;
        // Servers answer 409 or 404, and nginx 500, when the unit has no folder yet.
        if matches!(status.as_u16(), 409 | 404 | 500)
            && self.make_folder(url.join(".").expect("a record has a folder"))?
        {
            status = put()?;
        }
        status.is_success().then_some(()).ok_or_else(|| refused(&Method::PUT, status))
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.endpoint.check_writable()?;
        match self.request(Method::DELETE, self.url(address), None)?.0 {
            status if status.is_success() || status == StatusCode::NOT_FOUND => Ok(()),
            status => Err(refused(&Method::DELETE, status)),
        }
    }

    fn list(&self, _: &UnitId, _: usize) -> Result<Vec<Key>, Error> {
        Err(Error::new(ErrorKind::Unsupported, "HTTP has no listing"))
    }
}

impl fmt::Debug for HttpBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HttpBackend({})", self.endpoint)
    }
}
