//! `jitkit cache keygen`: a new signing key, in a new file.

use std::path::PathBuf;

use jitkit_cache_admin::{KEY_WARNING, generate_key};
use serde::Serialize;

use super::error::Error;
use crate::outcome::Outcome;
use crate::report::Format;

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
        let key_id = generate_key(&self.file)?.to_string();
        let made = Made { file: self.file.display().to_string(), key_id };
        Ok(Outcome::fine(self.format.render(&made, |report| {
            let next = "Name its file in JITKIT_CACHE_KEY_FILE on every machine.";
            report.note(&format!("Made the key {}. {next}\n{KEY_WARNING}", made.key_id));
        })))
    }
}
