//! An S3 server.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::certificate::{self, CERTIFICATE};
use crate::process::{Process, Recipe};

const KEY_ID: &str = "jitkit-tests";
const SECRET: &str = "not-much-of-a-secret";

/// A MinIO with one empty bucket.
#[derive(Debug)]
pub struct Minio {
    process: Process,
    is_tls: bool,
}

impl Minio {
    /// The bucket's name.
    pub const BUCKET: &str = "builds";
    /// The variables that let a client in.
    pub const CREDENTIALS: [(&str, &str); 2] =
        [("AWS_ACCESS_KEY_ID", KEY_ID), ("AWS_SECRET_ACCESS_KEY", SECRET)];

    /// Starts one that speaks plain HTTP.
    pub fn start() -> Option<Self> {
        Self::launch(false)
    }

    /// Starts one that speaks only HTTPS.
    pub fn start_tls() -> Option<Self> {
        Self::launch(true)
    }

    fn launch(is_tls: bool) -> Option<Self> {
        let folder = TempDir::new().expect("a temporary folder");
        let (data, certificates) = (folder.path().join("data"), folder.path().join("certs"));
        for made in [&data.join(Self::BUCKET), &certificates] {
            fs::create_dir_all(made).expect("a folder for the server");
        }
        if is_tls {
            certificate::make(&certificates, false)?;
        }
        let arguments = "server data --address 127.0.0.1:{port} --certs-dir certs";
        let recipe = Recipe {
            variables: &[
                ("MINIO_ROOT_USER", KEY_ID),
                ("MINIO_ROOT_PASSWORD", SECRET),
                ("MINIO_UPDATE", "off"),
                ("MINIO_CALLHOME_ENABLE", "off"),
                ("MINIO_BROWSER", "off"),
                ("MINIO_API_ODIRECT", "off"),
            ],
            ..Recipe::new("minio", arguments, "API: http")
        };
        Some(Self { process: Process::start(recipe, folder)?, is_tls })
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.process.port
    }

    /// The URL of a prefix in its bucket. It needs the [`variables`](Self::variables).
    pub fn url(&self) -> String {
        format!("s3://{}/jitkit", Self::BUCKET)
    }

    /// The folder in which it keeps its buckets, and unfinished uploads.
    pub fn data(&self) -> PathBuf {
        self.process.folder.path().join("data")
    }

    /// What a child process needs in order to use it, but for a signing key. They override any
    /// endpoint, token or role that the child would inherit, so no request leaves the machine.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let scheme = if self.is_tls { "https" } else { "http" };
        let endpoint = format!("{scheme}://127.0.0.1:{}", self.port());
        let mut variables = vec![
            ("JITKIT_CACHE_REMOTE", self.url()),
            ("AWS_ENDPOINT_URL", endpoint.clone()),
            ("AWS_ENDPOINT_URL_S3", endpoint),
            ("AWS_SESSION_TOKEN", String::new()),
            ("AWS_REGION", "us-east-1".into()),
        ];
        variables.extend(Self::CREDENTIALS.map(|(name, value)| (name, value.into())));
        if self.is_tls {
            let certificate = self.process.folder.path().join("certs").join(CERTIFICATE);
            variables.push(("AWS_CA_BUNDLE", certificate.display().to_string()));
        }
        variables
    }

    /// Ends it at once, as a crash would.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills it, and starts it again on the same port, with the objects that it had.
    pub fn restart(&mut self) {
        self.process.restart();
    }
}
