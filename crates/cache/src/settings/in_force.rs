//! The effective settings, with the defaults applied and the keys read.

use std::path::PathBuf;

use jitkit_cache_core::{Keyring, Root, Source};
use jitkit_cache_fs::DirOptions;
use jitkit_cache_remote::Remote;

use super::{Mode, Settings, SettingsError};

/// The settings that a cache would be opened with, from [`Settings::in_force`].
///
/// It is for a tool that shows the settings, or works on the cache from outside, as
/// `jitkit-cache-admin` does. A compiler needs only [`Settings::open`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InForce {
    /// Whether the cache is on, off or verifying.
    pub mode: Mode,
    /// The roots that would be used, which may not exist yet: those that would be passed over, and
    /// then the one that would be written to.
    pub roots: Vec<Root>,
    /// The size limit, and whether the group may write.
    pub dir_options: DirOptions,
    /// The folders that are only read.
    pub read_only: Vec<PathBuf>,
    /// The keys, from every key file.
    pub keyring: Option<Keyring>,
    /// The remote, which connects at its first request.
    pub remote: Option<Remote>,
}

impl Settings {
    /// Checks the settings and reads the keys, but makes no folder and no connection.
    ///
    /// ```
    /// let in_force = jitkit_cache::Settings::new().dir("/var/cache/toy").in_force()?;
    /// assert!(in_force.roots[0].path().ends_with("toy"));
    /// # Ok::<_, jitkit_cache::SettingsError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open), even if the cache is off.
    pub fn in_force(&self) -> Result<InForce, SettingsError> {
        let sharing = self.check_all()?;
        Ok(InForce {
            mode: self.mode,
            roots: self.chain().roots_in_use(&Source::Unnamed, self.dir_options),
            dir_options: self.dir_options,
            read_only: self.read_only.clone(),
            keyring: sharing.keyring,
            remote: sharing.remote,
        })
    }
}
