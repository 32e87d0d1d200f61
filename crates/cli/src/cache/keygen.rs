//! `jitkit cache keygen`: a new signing key, in a new file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use jitkit_cache::Keyring;
use serde::Serialize;

use super::error::Error;
use crate::outcome::Outcome;
use crate::report::Format;

const WARNING: &str = "Whoever holds this key can make every machine that accepts it run code.";

#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// The key file to make; it must not exist
    file: PathBuf,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Made {
    file: String,
    key_id: String,
}

impl Keygen {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let failed = Error::file("make", &self.file);
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|it| failed(io::Error::other(it.to_string())))?;
        let keyring = Keyring::new(secret);
        let id = keyring.signer().to_string();
        let text = format!("# jitkit signing key {id}\n# {WARNING}\n{}", keyring.to_text());
        write_private(&self.file, &text).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => Error::InTheWay(self.file.clone(), "already exists"),
            _ => failed(cause),
        })?;
        let made = Made { file: self.file.display().to_string(), key_id: id };
        Ok(Outcome::fine(self.format.render(&made, |report| {
            let next = "Name its file in JITKIT_CACHE_KEY_FILE on every machine.";
            report.note(&format!("Made the key {}. {next}\n{WARNING}", made.key_id));
        })))
    }
}

fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = File::options();
    // This refuses a link too, even one that leads nowhere.
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.open(path)?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| {
        // Half a key would only be in the way of the next attempt.
        let _ = fs::remove_file(path);
    })
}
