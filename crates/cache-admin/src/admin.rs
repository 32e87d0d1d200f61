//! Which caches to act on. Each operation adds its method in a file of its own.

use std::path::Path;

use jitkit_cache::{InForce, Keyring, Root, Settings};
use jitkit_cache_fs::Maintenance;

use crate::error::Error;
use crate::progress::{Progress, Reporter};

/// The cache roots that a program with the same settings would use: the one that it would write to,
/// and those that it would pass over on the way there.
///
/// Only [`import`](Self::import) makes a cache where there is none. To the other methods, a missing
/// cache is an empty one.
#[derive(Debug)]
pub struct Admin {
    /// There is at least one.
    pub(crate) roots: Vec<Root>,
    pub(crate) settings: InForce,
    pub(crate) progress: Reporter,
}

/// Why a cache is opened, which decides how far it must be trusted.
#[derive(Clone, Copy)]
pub(crate) enum Intent {
    /// To describe or remove its records, which the superuser may do in any cache.
    Maintain,
    /// To sign its records, so the cache must be one that a load would trust.
    Sign,
}

impl Admin {
    /// Checks the settings and reads the keys, but makes no folder and no connection.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, or if none names a folder and the user has no cache folder.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let settings = settings.in_force()?;
        if settings.roots.is_empty() {
            return Err(Error::NoRoot);
        }
        Ok(Self { roots: settings.roots.clone(), settings, progress: Reporter::default() })
    }

    /// Covers the roots of `other` too, for a compiler that has a default folder of its own.
    ///
    /// # Errors
    ///
    /// If one of its settings is wrong.
    pub fn with_roots_of(mut self, other: &Settings) -> Result<Self, Error> {
        for root in other.in_force()?.roots {
            if self.roots.iter().all(|known| known.path() != root.path()) {
                self.roots.push(root);
            }
        }
        Ok(self)
    }

    /// Covers only the root of first choice, whether or not it can be written to.
    #[must_use]
    pub fn first_root_only(mut self) -> Self {
        self.roots.truncate(1);
        self
    }

    /// Calls `report` as each operation advances. Finding the totals costs one more listing.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Reporter::new(report), ..self }
    }

    /// The root of first choice, which may not exist.
    pub fn root(&self) -> &Path {
        self.roots[0].path()
    }

    /// The size limit that the settings give each root, in bytes.
    pub fn size_limit(&self) -> u64 {
        self.settings.dir_options.size_limit()
    }

    /// The cache in `root`, if there is one. Looking does not make it.
    pub(crate) fn open(&self, root: &Root, intent: Intent) -> Result<Option<Maintenance>, Error> {
        let options = self.settings.dir_options;
        let opened = match intent {
            Intent::Maintain => Maintenance::open_for_trimming(root, options),
            Intent::Sign => Maintenance::open(root, options),
        };
        match opened {
            // This user cannot enter the home, as when `HOME` is the superuser's. Programs skip it
            // too.
            Err(_) if root.is_private() && !root.path().exists() => Ok(None),
            opened => Ok(opened?),
        }
    }

    /// Every cache that exists.
    pub(crate) fn open_all(&self, intent: Intent) -> Result<Vec<Maintenance>, Error> {
        self.roots.iter().filter_map(|root| self.open(root, intent).transpose()).collect()
    }

    pub(crate) fn keyring(&self) -> Result<&Keyring, Error> {
        self.settings.keyring.as_ref().ok_or(Error::NoKey)
    }
}
