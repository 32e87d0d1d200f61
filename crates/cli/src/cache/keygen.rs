//! `jitkit cache keygen`: a new pair of keys, in new files.

use std::path::PathBuf;

use jitkit_cache_admin::{KEY_WARNING, generate_key};
use serde::Serialize;

use super::error::Error;
use crate::outcome::Outcome;
use crate::report::Format;

#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// The file to make for the secret key, which signs; it must not exist
    file: PathBuf,
    /// The file to make for the public key, which only loads
    #[arg(long, value_name = "FILE")]
    public: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Made {
    file: String,
    key_id: String,
    public_key: String,
}

impl Keygen {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let key = generate_key(&self.file, self.public.as_deref())?;
        let file = self.file.display().to_string();
        let made = Made { file, key_id: key.id.to_string(), public_key: key.line };
        Ok(Outcome::fine(self.format.render(&made, |report| {
            report.note(&format!(
                "Made the key {}. Name the secret key's file in JITKIT_CACHE_KEY_FILE on the machines \
                 that fill the cache, and the public key's on all others.\n{KEY_WARNING}",
                made.key_id
            ));
            if self.public.is_none() {
                report.note(&format!("The public key's file needs this line: {}", made.public_key));
            }
        })))
    }
}
