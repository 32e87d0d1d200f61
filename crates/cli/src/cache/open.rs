//! Which caches to act on: those that a program with the same environment would use.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use jitkit_cache::Settings;
use jitkit_cache_admin::{Admin, Error};

use super::progress;

const REMOTE: &str = "JITKIT_CACHE_REMOTE";
pub(super) const KEY_FILE: &str = "JITKIT_CACHE_KEY_FILE";
/// Where Numba's functions go, unless `JITKIT_CACHE_DIR` is set.
const NUMBA_CACHE_DIR: &str = "NUMBA_CACHE_DIR";

#[derive(clap::Args)]
pub(super) struct CacheArgs {
    /// Act on the cache in this folder alone
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

impl CacheArgs {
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
        let settings = Settings::from_vars(var)?;
        let admin = match (&self.dir, var(NUMBA_CACHE_DIR).filter(|dir| !dir.is_empty())) {
            (Some(dir), _) => Admin::new(&settings.dir(dir))?.first_root_only(),
            (None, Some(dir)) => {
                Admin::new(&settings)?.with_roots_of(&settings.default_dir(dir))?
            }
            (None, None) => Admin::new(&settings)?,
        };
        Ok(if io::stderr().is_terminal() { admin.on_progress(progress::bars()) } else { admin })
    }
}
