//! Which cache to act on: the one that a program with the same environment would use first.

use std::env;
use std::path::PathBuf;

use jitkit_cache::{InForce, Keyring, Root, Settings};
use jitkit_cache_fs::Maintenance;

use super::error::Error;

const REMOTE: &str = "JITKIT_CACHE_REMOTE";
const KEY_FILE: &str = "JITKIT_CACHE_KEY_FILE";

#[derive(clap::Args)]
pub(super) struct Place {
    /// The folder that holds the cache, in place of JITKIT_CACHE_DIR
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

impl Place {
    pub(super) fn settings(&self) -> Result<InForce, Error> {
        self.settings_without(&[])
    }

    /// A wrong key or remote does not stand in the way of work that needs neither.
    pub(super) fn local_settings(&self) -> Result<InForce, Error> {
        self.settings_without(&[REMOTE, KEY_FILE])
    }

    pub(super) fn settings_and_keys(&self) -> Result<(InForce, Keyring), Error> {
        let settings = self.settings_without(&[REMOTE])?;
        let keyring = settings.keyring.clone().ok_or(Error::NoKey)?;
        Ok((settings, keyring))
    }

    fn settings_without(&self, ignored: &[&str]) -> Result<InForce, Error> {
        let var = |name: &str| env::var_os(name).filter(|_| !ignored.contains(&name));
        Ok(self.dir.iter().fold(Settings::from_vars(var)?, Settings::dir).in_force()?)
    }
}

pub(super) fn root(settings: &InForce) -> Result<&Root, Error> {
    settings.root.as_ref().ok_or(Error::NoRoot)
}

/// The cache, if there is one. Looking does not make it.
pub(super) fn open(settings: &InForce) -> Result<Option<Maintenance>, Error> {
    Ok(Maintenance::open(root(settings)?, settings.dir_options)?)
}
