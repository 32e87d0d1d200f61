//! Web servers that take PUT.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::certificate::{self, CERTIFICATE};
use crate::process::{Process, Recipe};

/// nginx, or rclone's WebDAV, serving an empty folder.
#[derive(Debug)]
pub struct Web {
    process: Process,
    is_tls: bool,
}

impl Web {
    /// The directives that let nginx take uploads of any size.
    pub const WRITABLE: &str = "dav_methods PUT DELETE MKCOL; client_max_body_size 0;";

    /// Starts an nginx with these directives in its `server` block.
    pub fn nginx(directives: &str) -> Option<Self> {
        Self::launch_nginx(&format!("listen 127.0.0.1:{{port}}; {directives}"), false)
    }

    /// Likewise, speaking only HTTPS.
    pub fn nginx_tls(directives: &str) -> Option<Self> {
        let files = format!("ssl_certificate {CERTIFICATE}; ssl_certificate_key private.key;");
        Self::launch_nginx(&format!("listen 127.0.0.1:{{port}} ssl; {files} {directives}"), true)
    }

    fn launch_nginx(server: &str, is_tls: bool) -> Option<Self> {
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporaries = kinds.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let config = format!(
            "daemon off; master_process off; pid pid; error_log stderr notice; events {{}}
            http {{ access_log off; {temporaries} server {{ root data; {server} }} }}"
        );
        let arguments = "-p . -e stderr -c config";
        Self::launch(Recipe { config, ..Recipe::new("nginx", arguments, "getrlimit") }, is_tls)
    }

    /// Starts an rclone with more arguments, which are split at spaces.
    pub fn rclone(arguments: &str) -> Option<Self> {
        let arguments = format!("serve webdav data --addr 127.0.0.1:{{port}} {arguments}");
        Self::launch(Recipe::new("rclone", &arguments, "Server started"), false)
    }

    fn launch(recipe: Recipe, is_tls: bool) -> Option<Self> {
        let folder = TempDir::new().expect("a temporary folder");
        fs::create_dir(folder.path().join("data")).expect("a folder for the server");
        if is_tls {
            certificate::make(folder.path(), true)?;
        }
        Some(Self { process: Process::start(recipe, folder)?, is_tls })
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.process.port
    }

    /// The URL of a prefix on it, with the `ca_file` if it speaks TLS.
    pub fn url(&self) -> String {
        let ca_file = self.process.folder.path().join(CERTIFICATE);
        match self.is_tls {
            true => {
                format!("https://127.0.0.1:{}/team/a?ca_file={}", self.port(), ca_file.display())
            }
            false => format!("http://127.0.0.1:{}/team/a", self.port()),
        }
    }

    /// The folder that it serves.
    pub fn data(&self) -> PathBuf {
        self.process.folder.path().join("data")
    }

    /// Ends it at once, as a crash would.
    pub fn kill(&mut self) {
        self.process.kill();
    }
}
