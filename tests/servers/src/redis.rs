//! A Redis server.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::certificate::{self, CERTIFICATE};
use crate::process::{Process, Recipe};

/// A `redis-server` that keeps nothing on disk.
#[derive(Debug)]
pub struct Redis {
    process: Process,
    is_tls: bool,
}

impl Redis {
    /// Starts one that anybody may use.
    pub fn start() -> Option<Self> {
        Self::start_with("")
    }

    /// Starts one with more arguments, which are split at spaces: `--requirepass secret`, or
    /// `--user ann on >secret ~* +get`. The password is then the caller's to put in the URL.
    pub fn start_with(arguments: &str) -> Option<Self> {
        Self::launch(&format!("--port {{port}} {arguments}"), false)
    }

    /// Starts one that speaks only TLS.
    pub fn start_tls() -> Option<Self> {
        let files = format!("--tls-cert-file {CERTIFICATE} --tls-key-file private.key");
        Self::launch(&format!("--port 0 --tls-port {{port}} --tls-auth-clients no {files}"), true)
    }

    /// Starts a sentinel that calls the server at `primary` "main", with one more line of settings.
    pub fn start_sentinel(primary: u16, setting: &str) -> Option<Self> {
        let monitor = format!("sentinel monitor main 127.0.0.1 {primary} 1");
        let config = format!("bind 127.0.0.1\nport {{port}}\n{monitor}\n{setting}\n");
        let recipe =
            Recipe { config, ..Recipe::new("redis-server", "config --sentinel", "+monitor") };
        let process = Process::start(recipe, TempDir::new().expect("a temporary folder"))?;
        Some(Self { process, is_tls: false })
    }

    fn launch(arguments: &str, is_tls: bool) -> Option<Self> {
        let folder = TempDir::new().expect("a temporary folder");
        if is_tls {
            certificate::make(folder.path(), true)?;
        }
        let mut recipe = Recipe::new("redis-server", arguments, "Ready to accept connections");
        recipe.arguments.extend(["--bind", "127.0.0.1", "--save", ""].map(String::from));
        Some(Self { process: Process::start(recipe, folder)?, is_tls })
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.process.port
    }

    /// Its URL, with the `ca_file` if it speaks TLS.
    pub fn url(&self) -> String {
        match self.is_tls {
            true => {
                format!("rediss://127.0.0.1:{}?ca_file={}", self.port(), self.ca_file().display())
            }
            false => format!("redis://127.0.0.1:{}", self.port()),
        }
    }

    /// The certificate to trust, if it speaks TLS.
    pub fn ca_file(&self) -> PathBuf {
        self.process.folder.path().join(CERTIFICATE)
    }

    /// What a child process needs in order to use it, but for a signing key.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("JITKIT_CACHE_REMOTE", self.url())]
    }

    /// Ends it at once, as a crash would.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills it, and starts it again on the same port, empty.
    pub fn restart(&mut self) {
        self.process.restart();
    }
}
