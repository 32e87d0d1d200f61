//! What the user and the compiler have chosen, and the store that follows from it.

mod env;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use env::SettingsError;
use jitkit_cache_core::{Error, ErrorKind, Event, Locator, Root, Source, Store, StoreBuilder};
use jitkit_cache_fs::{Chain, DirBackend, DirOptions};

use crate::log::Log;

/// The choices that make a cache.
///
/// | variable | meaning |
/// |---|---|
/// | `JITKIT_CACHE` | `on`, the default, or `off` |
/// | `JITKIT_CACHE_DIR` | the folder to keep the cache in; by default the user's cache folder |
/// | `JITKIT_CACHE_MAX_SIZE` | such as `500M`, `2 GiB` or `1.5gb`; by default 5 GiB |
/// | `JITKIT_CACHE_READ_ONLY` | folders to read from and never write to, listed as in `PATH` |
/// | `JITKIT_CACHE_SHARING` | `user`, the default, or `group`: the folder's group may write too |
/// | `JITKIT_LOG` | `warn`, the default; `info` prints each hit and each miss, with the reason |
///
/// An empty variable counts as unset.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    off: bool,
    dir: Option<PathBuf>,
    dir_options: DirOptions,
    read_only: Vec<PathBuf>,
    in_tree: bool,
    own_locators: Chain,
    lock_timeout: Option<Duration>,
    log: Log,
    observers: Vec<Observer>,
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

    /// Switches the cache on or off.
    pub fn enabled(self, enabled: bool) -> Self {
        Self { off: !enabled, ..self }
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

    /// Keeps the entries of a source file beside it, where the user has named no folder. Only
    /// [`SourceCaches`](crate::SourceCaches) knows of source files.
    pub fn in_tree(self, in_tree: bool) -> Self {
        Self { in_tree, ..self }
    }

    /// Adds a locator, to be tried before the standard ones.
    pub fn locator(self, locator: impl Locator + 'static) -> Self {
        Self { own_locators: self.own_locators.then(locator), ..self }
    }

    /// Sets how long to wait for someone else's compile: see [`StoreBuilder::lock_timeout`].
    pub fn lock_timeout(self, timeout: Duration) -> Self {
        Self { lock_timeout: Some(timeout), ..self }
    }

    /// Calls `observer` with every event.
    pub fn observe(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observers.push(Observer(Arc::new(observer)));
        self
    }

    /// Opens the store. Open it once, and clone it.
    pub fn open(&self) -> Store {
        self.store_builder().build()
    }

    /// Like [`open`](Self::open), for a caller who has layers of their own to add.
    pub fn store_builder(&self) -> StoreBuilder {
        self.locate(&Source::Unnamed).0
    }

    pub(crate) fn chain(&self) -> Chain {
        self.own_locators.clone().then_standard(self.dir.clone(), self.in_tree)
    }

    /// The layers for `source`, and the locator that stamps it.
    pub(crate) fn locate(&self, source: &Source) -> (StoreBuilder, Option<Arc<dyn Locator>>) {
        let (log, observers) = (self.log, self.observers.clone());
        let mut store = Store::builder().observe(move |event| {
            log.write(event.level, event);
            observers.iter().for_each(|Observer(observer)| observer(event));
        });
        if self.off {
            return (store.enabled(false), None);
        }
        if let Some(timeout) = self.lock_timeout {
            store = store.lock_timeout(timeout);
        }

        let mut located = self.chain().locate(source, self.dir_options);
        for folder in &self.read_only {
            match DirBackend::open_read_only(&Root::new(folder), self.dir_options) {
                Ok(Some(backend)) => located.read_only.push(backend),
                Ok(None) => {
                    let why = format!("the read-only folder {} holds no cache", folder.display());
                    located.problems.push(Error::new(ErrorKind::Io, why));
                }
                Err(problem) => located.problems.push(problem),
            }
        }
        located.problems.iter().for_each(|problem| log.warn_once(problem));

        if let Some(backend) = located.writable {
            store = store.local(backend);
        }
        (located.read_only.into_iter().fold(store, StoreBuilder::read_only), located.locator)
    }
}

#[derive(Clone)]
struct Observer(Arc<dyn Fn(&Event) + Send + Sync>);

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
