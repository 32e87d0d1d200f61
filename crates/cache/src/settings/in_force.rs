//! What settings come to, for the `jitkit` command. It is no interface.

use std::path::PathBuf;

use jitkit_cache_core::{Keyring, Root, Source};
use jitkit_cache_fs::DirOptions;
use jitkit_cache_remote::Remote;

use super::{Mode, Settings, SettingsError};

/// The result of [`Settings::in_force`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InForce {
    /// Whether the cache is on, off or verifying.
    pub mode: Mode,
    /// The root of first choice, which may not exist yet; `None` for a user with no home folder.
    pub root: Option<Root>,
    /// The size limit, and whether the group may write.
    pub dir_options: DirOptions,
    /// The folders that are only read.
    pub read_only: Vec<PathBuf>,
    /// The signing keys.
    pub keyring: Option<Keyring>,
    /// The remote.
    pub remote: Option<Remote>,
}

impl Settings {
    /// Checks the settings and reads the keys, but makes no folder and no connection.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open), even if the cache is off.
    #[doc(hidden)]
    pub fn in_force(&self) -> Result<InForce, SettingsError> {
        let sharing = self.sharing.open()?;
        Ok(InForce {
            mode: self.mode,
            root: self.chain().roots(&Source::Unnamed).into_iter().flatten().next(),
            dir_options: self.dir_options,
            read_only: self.read_only.clone(),
            keyring: sharing.keyring,
            remote: sharing.remote,
        })
    }
}
