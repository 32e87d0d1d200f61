//! The store that follows from the settings.

use std::sync::Arc;
use std::time::Duration;

use jitkit_cache_core::{
    Error, ErrorKind, EventKind, Locator, RemoteLayer, Root, Source, Store, StoreBuilder,
};
use jitkit_cache_fs::{Chain, DirBackend, Located};

use super::{Mode, Observer, Settings, SettingsError, Sharing};
use crate::log::Log;
use crate::{exit, usage};

const NO_FOLDER: &str = "what is compiled is not saved on this machine, since no cache folder can \
                         be written to; name one in JITKIT_CACHE_DIR";

/// The layers for one source.
pub(crate) struct Layers {
    store: StoreBuilder,
    /// The locator that stamps the source.
    locator: Option<Arc<dyn Locator>>,
    /// Whether earlier processes have left entries that the remote lacks.
    has_backlog: bool,
    /// Where to warn that no folder can be written to, if that warning is still to be given.
    no_folder_log: Option<Log>,
}

impl Layers {
    pub(crate) fn build(self) -> (Store, Option<Arc<dyn Locator>>) {
        let store = self.store.build();
        if self.has_backlog {
            store.resume_uploads();
        }
        // Adapters skip a store that has no layers, so no compile would ever set off the warning.
        if let Some(log) = self.no_folder_log.filter(|_| !store.is_active()) {
            warn_of_no_folder(log);
        }
        (store, self.locator)
    }
}

fn warn_of_no_folder(log: Log) {
    log.warn_once(&Error::new(ErrorKind::Denied, NO_FOLDER));
}

impl Settings {
    /// Opens the store. Open it once, and clone it.
    ///
    /// # Errors
    ///
    /// If the remote's URL is wrong, it has no key, or a key file cannot be read. Trouble with a
    /// folder, or with reaching the remote, is a warning instead.
    pub fn open(&self) -> Result<Store, SettingsError> {
        Ok(self.locate(&Source::Unnamed, &self.open_sharing()?).build().0)
    }

    /// Like [`open`](Self::open), for a caller who has layers of their own to add.
    pub fn store_builder(&self) -> Result<StoreBuilder, SettingsError> {
        Ok(self.locate(&Source::Unnamed, &self.open_sharing()?).store)
    }

    /// Gives the error that [`open`](Self::open) would, without opening anything.
    pub fn check(&self) -> Result<(), SettingsError> {
        self.open_sharing().map(drop)
    }

    /// Reads the keys and checks the remote's URL, unless the cache is off. So `JITKIT_CACHE=off`
    /// gets a user past any wrong setting.
    pub(crate) fn open_sharing(&self) -> Result<Sharing, SettingsError> {
        if self.mode == Mode::Off { Ok(Sharing::default()) } else { self.check_all() }
    }

    pub(super) fn check_all(&self) -> Result<Sharing, SettingsError> {
        let mut sharing = self.sharing.clone();
        sharing.read_only |= self.mode == Mode::ReadOnly;
        self.deferred_error.clone().map_or_else(|| sharing.open(), Err)
    }

    pub(crate) fn chain(&self) -> Chain {
        self.own_locators.clone().then_standard(self.dir.clone(), self.in_tree)
    }

    pub(crate) fn locate(&self, source: &Source, Sharing { keyring, remote }: &Sharing) -> Layers {
        let (log, observers) = (self.log, self.observers.clone());
        let mut store = Store::builder().verify(self.mode == Mode::Verify).observe(move |event| {
            log.write(event.level, event);
            observers.iter().for_each(|Observer(observer)| observer(event));
        });
        if self.mode == Mode::Off {
            let store = store.enabled(false);
            return Layers { store, locator: None, has_backlog: false, no_folder_log: None };
        }
        store = self.lock_timeout.into_iter().fold(store, StoreBuilder::lock_timeout);

        let located = self.folders(source);
        located.problems.iter().for_each(|problem| log.warn_once(problem));
        let upload_to = remote.as_ref().filter(|remote| !remote.is_read_only());
        let outbox = located.writable.as_ref().zip(upload_to);
        let outbox = outbox.map(|(folder, remote)| folder.outbox(&remote.endpoint().id()));
        let mut no_folder_log = None;
        if let Some(backend) = located.writable.map(Arc::new) {
            store = store.local(backend.clone()).observe(usage::counter(backend));
        } else if self.mode != Mode::ReadOnly && located.problems.is_empty() {
            // Wait for a compile: a read-only cache that serves every lookup needs no warning.
            no_folder_log = Some(log);
            store = store.observe(move |event| {
                if let EventKind::Compiled { .. } = event.kind {
                    warn_of_no_folder(log);
                }
            });
        }
        store = located.read_only.into_iter().fold(store, StoreBuilder::read_only);
        if let Some(keyring) = keyring {
            for backend in located.untrusted.iter().flat_map(DirBackend::open_untrusted) {
                store = store.read_only_signed(backend, keyring.clone());
            }
        }
        let timeout = remote.as_ref().map_or(Duration::ZERO, |remote| remote.endpoint().timeout());
        exit::finish_at_exit(timeout, log);
        store = remote.iter().cloned().fold(store, StoreBuilder::remote);
        let has_backlog = outbox.as_ref().is_some_and(|outbox| outbox.marked().next().is_some());
        store = outbox.into_iter().fold(store, StoreBuilder::outbox);
        Layers { store, locator: located.locator, has_backlog, no_folder_log }
    }

    fn folders(&self, source: &Source) -> Located {
        let mut located = self.chain().locate(source, self.dir_options);
        if self.mode == Mode::ReadOnly {
            let own = located.writable.take().map(|backend| backend.marking_use(false));
            located.read_only.splice(..0, own);
        }
        for root in self.read_only.iter().map(Root::new) {
            match DirBackend::open_read_only(&root, self.dir_options) {
                Ok(Some(backend)) => located.read_only.push(backend),
                Ok(None) => {
                    let why =
                        format!("the read-only folder {} holds no cache", root.path().display());
                    located.problems.push(Error::new(ErrorKind::Io, why));
                }
                Err(problem) => {
                    located
                        .untrusted
                        .extend((problem.kind() == ErrorKind::Untrusted).then_some(root));
                    located.problems.push(problem);
                }
            }
        }
        located
    }
}
