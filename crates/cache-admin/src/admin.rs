//! Which cache to act on. Each operation adds its method in a file of its own.

use std::path::Path;

use jitkit_cache::{InForce, Keyring, Root, Settings};
use jitkit_cache_fs::Maintenance;

use crate::error::Error;
use crate::progress::{Progress, Reporter};

/// One cache root: the first that a program with the same settings would use.
///
/// No other layer is changed, and only [`import`](Self::import) makes a cache where there is none.
/// To the other methods, a missing cache is an empty one.
#[derive(Debug)]
pub struct Admin {
    pub(crate) root: Root,
    pub(crate) settings: InForce,
    pub(crate) progress: Reporter,
}

impl Admin {
    /// Checks the settings and reads the keys, but makes no folder and no connection.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, or if none names a folder and the user has no cache folder.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let settings = settings.in_force()?;
        let root = settings.root.clone().ok_or(Error::NoRoot)?;
        Ok(Self { root, settings, progress: Reporter::default() })
    }

    /// Calls `report` as each operation advances. Finding the totals costs one more listing.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Reporter::new(report), ..self }
    }

    /// The folder that holds the cache, or would hold it.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// The root's size limit, in bytes.
    pub fn size_limit(&self) -> u64 {
        self.settings.dir_options.size_limit()
    }

    /// The cache, if there is one. Looking does not make it.
    pub(crate) fn open(&self) -> Result<Option<Maintenance>, Error> {
        Ok(Maintenance::open(&self.root, self.settings.dir_options)?)
    }

    pub(crate) fn keyring(&self) -> Result<&Keyring, Error> {
        self.settings.keyring.as_ref().ok_or(Error::NoKey)
    }
}
