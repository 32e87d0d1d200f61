//! Which cache to act on: the one that a program with the same environment would use first.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use jitkit_cache::Settings;
use jitkit_cache_admin::{Admin, Error};

use super::progress;

const REMOTE: &str = "JITKIT_CACHE_REMOTE";
const KEY_FILE: &str = "JITKIT_CACHE_KEY_FILE";

#[derive(clap::Args)]
pub(super) struct Place {
    /// The folder that holds the cache, in place of JITKIT_CACHE_DIR
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

impl Place {
    pub(super) fn with_remote(&self) -> Result<Admin, Error> {
        self.ignoring(&[])
    }

    /// A wrong remote does not stand in the way of a bundle.
    pub(super) fn with_keys(&self) -> Result<Admin, Error> {
        self.ignoring(&[REMOTE])
    }

    /// A wrong key or remote does not stand in the way of work that needs neither.
    pub(super) fn local(&self) -> Result<Admin, Error> {
        self.ignoring(&[REMOTE, KEY_FILE])
    }

    fn ignoring(&self, variables: &[&str]) -> Result<Admin, Error> {
        let var = |name: &str| env::var_os(name).filter(|_| !variables.contains(&name));
        let admin = Admin::new(&self.dir.iter().fold(Settings::from_vars(var)?, Settings::dir))?;
        Ok(if io::stderr().is_terminal() { admin.on_progress(progress::bars()) } else { admin })
    }
}
