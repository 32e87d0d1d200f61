//! What the user and the compiler have chosen.

mod env;
mod error;
mod in_force;
mod layers;
mod sharing;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use error::SettingsError;
pub use in_force::InForce;
use jitkit_cache_core::{Event, Keyring, Locator};
use jitkit_cache_fs::{Chain, DirOptions};
use jitkit_cache_remote::{Endpoint, Scheme};
pub(crate) use sharing::Sharing;
use sharing::SharingOptions;

use crate::log::Log;

/// The choices that make a cache.
///
/// | variable | meaning |
/// |---|---|
/// | `JITKIT_CACHE` | `on`, the default; `off`; `read-only`: load, and save nothing; or `verify`: compile on a hit too, and report a difference |
/// | `JITKIT_CACHE_DIR` | the folder to keep the cache in; by default the user's cache folder |
/// | `JITKIT_CACHE_MAX_SIZE` | such as `500M`, `2 GiB` or `1.5gb`; by default 5 GiB |
/// | `JITKIT_CACHE_READ_ONLY` | folders to read from and never write to, listed as in `PATH` |
/// | `JITKIT_CACHE_SHARING` | `user`, the default, or `group`: the folder's group may write too |
/// | `JITKIT_CACHE_REMOTE` | `https://…`, `redis://…`, `s3://bucket/prefix`, `file://…`, or a backend program's URL |
/// | `JITKIT_CACHE_REMOTE_READ_ONLY` | `on`: load from the remote, and never write to it |
/// | `JITKIT_CACHE_REMOTE_TIMEOUT` | how long the remote may stay silent; by default `2s` |
/// | `JITKIT_CACHE_KEY_FILE` | the secret or the public key, from `jitkit cache keygen`; or several, listed as in `PATH` |
/// | `JITKIT_LOG` | `warn`, the default; `info` prints each hit and each miss, with the reason |
///
/// An empty variable counts as unset.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    mode: Mode,
    dir: Option<PathBuf>,
    dir_options: DirOptions,
    read_only: Vec<PathBuf>,
    sharing: SharingOptions,
    in_tree: bool,
    own_locators: Chain,
    lock_timeout: Option<Duration>,
    log: Log,
    observers: Vec<Observer>,
    /// A variable that could not be read, which is no error while the cache is off.
    deferred_error: Option<SettingsError>,
}

/// What a cache does when it is asked for an overload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It loads and saves.
    #[default]
    On,
    /// Nothing.
    Off,
    /// It loads, and saves nothing: not to a folder, and not to the remote.
    ReadOnly,
    /// It has the overload compiled on a hit too, and warns if the two differ.
    Verify,
}

impl Settings {
    /// The defaults, whatever the environment says.
    pub fn new() -> Self {
        Self::default()
    }

    /// The settings in the environment.
    pub fn from_env() -> Result<Self, SettingsError> {
        Self::from_vars(|name| std::env::var_os(name))
    }

    /// The settings in the variables that `var` looks up by name.
    pub fn from_vars(var: impl Fn(&str) -> Option<OsString>) -> Result<Self, SettingsError> {
        env::read(&var)
    }

    /// Switches the cache on or off, or has it verify.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Sets the folder to keep the cache in.
    pub fn dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { dir: Some(folder.into()), ..self }
    }

    /// Sets the folder to keep the cache in, unless one has been chosen.
    pub fn default_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { dir: self.dir.or_else(|| Some(folder.into())), ..self }
    }

    /// Sets the size limit.
    pub fn max_size(self, bytes: u64) -> Self {
        Self { dir_options: self.dir_options.max_size(bytes), ..self }
    }

    /// Lets the group of the cache's folder write to it, and trusts each of its members.
    pub fn shared_with_group(self, shared: bool) -> Self {
        Self { dir_options: self.dir_options.shared_with_group(shared), ..self }
    }

    /// Adds a folder to read from and never write to.
    pub fn read_only(mut self, folder: impl Into<PathBuf>) -> Self {
        self.read_only.push(folder.into());
        self
    }

    /// Sets the URL of the remote. It needs a key too.
    pub fn remote(mut self, url: impl Into<String>) -> Self {
        self.sharing.remote = Some(Endpoint::new(url));
        self
    }

    /// With `true`, loads from the remote and never writes to it.
    pub fn remote_read_only(mut self, read_only: bool) -> Self {
        self.sharing.read_only = read_only;
        self
    }

    /// Sets how long the remote may stay silent.
    pub fn remote_timeout(mut self, timeout: Duration) -> Self {
        self.sharing.timeout = Some(timeout);
        self
    }

    /// With `true`, the first lookup on the remote also starts to fetch, side by side, what earlier
    /// runs went on to use. That pays for a program that loads many entries in much the same order.
    pub fn fetch_ahead(mut self, fetches_ahead: bool) -> Self {
        self.sharing.fetches_ahead = fetches_ahead;
        self
    }

    /// Adds a file of keys. All are accepted, and the first that is not a public key signs.
    pub fn key_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sharing.key_files.push(path.into());
        self
    }

    /// Sets signing keys that come before those of any file.
    pub fn keyring(mut self, keyring: Keyring) -> Self {
        self.sharing.keyring = Some(keyring);
        self
    }

    /// Lets the remote's URL name a backend from another crate. It may replace a built-in one.
    pub fn scheme(mut self, scheme: Scheme) -> Self {
        self.sharing.schemes.push(scheme);
        self
    }

    /// Keeps the entries of a source file beside it, where the user has named no folder. Only
    /// [`SourceCaches`](crate::SourceCaches) knows of source files.
    pub fn in_tree(self, in_tree: bool) -> Self {
        Self { in_tree, ..self }
    }

    /// Adds a locator, to be tried before the standard ones.
    pub fn locator(self, locator: impl Locator + 'static) -> Self {
        Self { own_locators: self.own_locators.then(locator), ..self }
    }

    /// Sets how long to wait for someone else's compile: see [`StoreBuilder::lock_timeout`](crate::StoreBuilder::lock_timeout).
    pub fn lock_timeout(self, timeout: Duration) -> Self {
        Self { lock_timeout: Some(timeout), ..self }
    }

    /// Calls `observer` with every event.
    pub fn observe(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observers.push(Observer(Arc::new(observer)));
        self
    }
}

#[derive(Clone)]
struct Observer(Arc<dyn Fn(&Event) + Send + Sync>);

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
