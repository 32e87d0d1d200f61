//! Credentials that a command or a container's agent hands out, and that expire.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, fs};

use async_trait::async_trait;
use jitkit_cache_core::BoxError;
use jitkit_cache_remote::http;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

/// Credentials are renewed when they have less than this to live.
const MARGIN: Duration = Duration::from_secs(60);
const MAX_ANSWER_LEN: usize = 1 << 20;

/// Marks an error as one of getting credentials.
pub(crate) const STORE: &str = "credentials";

pub(crate) enum Source {
    /// A program and its arguments.
    Command(Vec<String>),
    Container {
        url: Url,
        token: Option<String>,
        token_file: Option<String>,
        ca_bundle: Option<String>,
    },
}

/// What both kinds of source answer, as JSON.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    access_key_id: String,
    secret_access_key: String,
    #[serde(alias = "Token")]
    session_token: Option<String>,
    expiration: Option<String>,
}

pub(crate) struct Provider {
    source: Source,
    latest: Mutex<Option<Lease>>,
}

struct Lease {
    credential: Arc<AwsCredential>,
    expiry: Option<SystemTime>,
}

/// The client panics on a value that cannot go into a header.
pub(crate) fn is_fit_for_a_header(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_graphic())
}

impl Provider {
    pub(crate) fn new(source: Source) -> Self {
        Self { source, latest: Mutex::default() }
    }
}

#[async_trait]
impl CredentialProvider for Provider {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut latest = self.latest.lock().await;
        latest.take_if(|lease| {
            lease.expiry.is_some_and(|expiry| expiry < SystemTime::now() + MARGIN)
        });
        if let Some(lease) = &*latest {
            return Ok(lease.credential.clone());
        }
        let lease = self.source.ask().await.and_then(|answer| Lease::parse(&answer));
        let lease = lease.map_err(|cause| object_store::Error::Generic {
            store: STORE,
            source: format!("{} gives no credentials: {cause}", self.source).into(),
        })?;
        Ok(latest.insert(lease).credential.clone())
    }
}

impl Source {
    async fn ask(&self) -> Result<Vec<u8>, BoxError> {
        match self {
            Self::Command(words) => {
                let mut command = Command::new(&words[0]);
                command.args(&words[1..]).stdin(Stdio::null());
                let output = tokio::task::spawn_blocking(move || command.output()).await??;
                let complaint = String::from_utf8_lossy(&output.stderr);
                match output.status.success() {
                    true => Ok(output.stdout),
                    false => Err(format!("{}: {:.300}", output.status, complaint.trim()).into()),
                }
            }
            Self::Container { url, token, token_file, ca_bundle } => {
                let client =
                    http::client(url, ca_bundle.as_ref().map(AsRef::as_ref), "AWS_CA_BUNDLE")?;
                let client =
                    client.no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
                // The file is replaced from time to time.
                let read =
                    |path| fs::read_to_string(path).map_err(|cause| format!("{path}: {cause}"));
                let token = token_file.as_ref().map(read).transpose()?.or_else(|| token.clone());
                let request = token.iter().fold(client.get(url.clone()), |request, token| {
                    request.header(reqwest::header::AUTHORIZATION, token.trim())
                });
                let sent = request.send().await.and_then(reqwest::Response::error_for_status);
                let (mut response, mut answer) =
                    (sent.map_err(|cause| cause.without_url())?, Vec::new());
                while answer.len() < MAX_ANSWER_LEN
                    && let Some(piece) = response.chunk().await?
                {
                    answer.extend(piece);
                }
                Ok(answer)
            }
        }
    }
}

impl Lease {
    /// The error never quotes the answer.
    fn parse(json: &[u8]) -> Result<Self, BoxError> {
        let malformed = "its answer is not JSON with an AccessKeyId and a SecretAccessKey";
        let answer: Answer = serde_json::from_slice(json).map_err(|_| malformed)?;
        let Answer { access_key_id: key_id, secret_access_key: secret_key, .. } = answer;
        if !answer.session_token.iter().chain([&key_id]).all(|value| is_fit_for_a_header(value)) {
            return Err(malformed.into());
        }
        let expiry = answer.expiration.as_deref().map(chrono::DateTime::parse_from_rfc3339);
        let expiry = expiry.transpose().map_err(|_| "its Expiration is not a time")?;
        let credential = AwsCredential { key_id, secret_key, token: answer.session_token };
        Ok(Self { credential: credential.into(), expiry: expiry.map(SystemTime::from) })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(words) => write!(f, "the profile's command `{}`", words[0]),
            Self::Container { .. } => f.write_str("the container's agent"),
        }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Provider({})", self.source)
    }
}
