//! The store that follows from the settings.

use std::sync::Arc;
use std::time::Duration;

use jitkit_cache_core::{Error, ErrorKind, Locator, Root, Source, Store, StoreBuilder};
use jitkit_cache_fs::{Chain, DirBackend, Located};

use super::{Mode, Observer, Settings, SettingsError, Sharing};
use crate::{exit, usage};

/// At exit, uploads get this many of the remote's timeouts to finish.
const TIMEOUTS_AT_EXIT: u32 = 5;

impl Settings {
    /// Opens the store. Open it once, and clone it.
    ///
    /// # Errors
    ///
    /// If the remote's URL is wrong, it has no key, or a key file cannot be read. Trouble with a
    /// folder, or with reaching the remote, is a warning instead.
    pub fn open(&self) -> Result<Store, SettingsError> {
        self.store_builder().map(StoreBuilder::build)
    }

    /// Like [`open`](Self::open), for a caller who has layers of their own to add.
    pub fn store_builder(&self) -> Result<StoreBuilder, SettingsError> {
        Ok(self.locate(&Source::Unnamed, &self.open_sharing()?).0)
    }

    /// Gives the error that [`open`](Self::open) would, without opening anything.
    pub fn check(&self) -> Result<(), SettingsError> {
        self.open_sharing().map(drop)
    }

    /// Switching the cache off is also the way past a wrong setting.
    pub(crate) fn open_sharing(&self) -> Result<Sharing, SettingsError> {
        if self.mode == Mode::Off { Ok(Sharing::default()) } else { self.check_all() }
    }

    pub(super) fn check_all(&self) -> Result<Sharing, SettingsError> {
        let mut sharing = self.sharing.clone();
        sharing.read_only |= self.mode == Mode::ReadOnly;
        self.wrong.clone().map_or_else(|| sharing.open(), Err)
    }

    pub(crate) fn chain(&self) -> Chain {
        self.own_locators.clone().then_standard(self.dir.clone(), self.in_tree)
    }

    /// The layers for `source`, and the locator that stamps it.
    pub(crate) fn locate(
        &self,
        source: &Source,
        Sharing { keyring, remote }: &Sharing,
    ) -> (StoreBuilder, Option<Arc<dyn Locator>>) {
        let (log, observers) = (self.log, self.observers.clone());
        let mut store = Store::builder().verify(self.mode == Mode::Verify).observe(move |event| {
            log.write(event.level, event);
            observers.iter().for_each(|Observer(observer)| observer(event));
        });
        if self.mode == Mode::Off {
            return (store.enabled(false), None);
        }
        store = self.lock_timeout.into_iter().fold(store, StoreBuilder::lock_timeout);

        let located = self.folders(source);
        located.problems.iter().for_each(|problem| log.warn_once(problem));
        if let Some(backend) = located.writable.map(Arc::new) {
            store = store.local(backend.clone()).observe(usage::counter(backend));
        }
        store = located.read_only.into_iter().fold(store, StoreBuilder::read_only);
        if let Some(keyring) = keyring {
            for backend in located.untrusted.iter().flat_map(DirBackend::open_untrusted) {
                store = store.read_only_signed(backend, keyring.clone());
            }
        }
        let timeout = remote.as_ref().map_or(Duration::ZERO, |it| it.endpoint().timeout());
        exit::finish_at_exit(timeout * TIMEOUTS_AT_EXIT, log);
        (remote.iter().cloned().fold(store, StoreBuilder::remote), located.locator)
    }

    fn folders(&self, source: &Source) -> Located {
        let mut located = self.chain().locate(source, self.dir_options);
        if self.mode == Mode::ReadOnly {
            let own = located.writable.take().map(|it| it.marking_use(false));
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
