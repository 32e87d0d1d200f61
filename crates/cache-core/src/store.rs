//! A stack of backends, and the state that all caches on it share.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use crate::report::Reporter;
use crate::{Address, Backend, Event, Fingerprint, Keyring, Outbox, RemoteLayer, Unit, Upload};

/// How many distinct warnings a store gives. Further ones are logged at a lower level.
const MAX_WARNINGS: usize = 1_000;

/// The layers that caches read and write, and the observers of their events. Clones share both.
#[derive(Clone, Debug)]
pub struct Store(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    config: StoreBuilder,
    /// Set once any unit has been disabled, so that until then a load takes no lock.
    ever_disabled: AtomicBool,
    disabled: RwLock<HashSet<Unit>>,
    warned: Mutex<HashSet<Fingerprint>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub(crate) role: Role,
    pub(crate) backend: Arc<dyn Backend>,
    /// For a layer whose records count only if they are signed.
    pub(crate) keyring: Option<Keyring>,
}

/// What a layer is for, in the order that layers are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Local,
    ReadOnly,
    Remote,
}

impl Layer {
    pub(crate) fn is_remote(&self) -> bool {
        self.role == Role::Remote
    }
}

impl Store {
    /// A store with one writable layer.
    pub fn new(local: impl Backend + 'static) -> Self {
        Self::builder().local(local).build()
    }

    /// Starts a store with no layers. Left so, it is a cache that is switched off.
    pub fn builder() -> StoreBuilder {
        StoreBuilder {
            enabled: true,
            verify: false,
            layers: Vec::new(),
            remote: None,
            outbox: None,
            observers: Vec::new(),
            lock_timeout: Duration::from_secs(600),
        }
    }

    /// Whether it has any layer. If not, an adapter can spare itself the hashing of its inputs.
    pub fn is_active(&self) -> bool {
        !self.layers().is_empty()
    }

    pub(crate) fn layers(&self) -> &[Layer] {
        &self.0.config.layers
    }

    pub(crate) fn local(&self) -> Option<&Layer> {
        self.layers().first().filter(|layer| layer.role == Role::Local)
    }

    /// The remote and its queue of uploads, if there is one that is written to.
    pub(crate) fn writable_remote(&self) -> Option<(&Layer, &dyn RemoteLayer)> {
        let remote = self.0.config.remote.as_deref().filter(|remote| !remote.is_read_only());
        self.layers().last().zip(remote)
    }

    /// Where uploads are marked, if there are any.
    pub(crate) fn outbox(&self) -> Option<&dyn Outbox> {
        self.writable_remote().and(self.0.config.outbox.as_deref())
    }

    pub(crate) fn note_use(&self, address: Address<'_>) {
        self.0.config.remote.iter().for_each(|remote| remote.note_use(address));
    }

    /// Starts to upload, in the background, the entries that are marked in its
    /// [outbox](StoreBuilder::outbox).
    pub fn resume_uploads(&self) {
        if let Some((_, queue)) = self.writable_remote() {
            // If it cannot be started, they stay marked.
            let _ = queue.enqueue(Upload::backlog(self.clone()));
        }
    }

    /// The folder of a unit's entries, if they are files. It may not exist yet.
    pub fn path(&self, unit: &Unit) -> Option<PathBuf> {
        self.layers().iter().find_map(|layer| layer.backend.path(unit.id()))
    }

    /// Removes a unit's entries from the writable local layer. Shared layers are left alone.
    pub fn flush(&self, unit: &Unit) {
        let (Some(local), id) = (self.local(), unit.id()) else { return };
        let flushed = local.backend.list(id, usize::MAX).and_then(|keys| {
            keys.into_iter().try_for_each(|key| local.backend.remove(Address { unit: id, key }))
        });
        if let Err(error) = flushed {
            Reporter { store: self, unit, signature: None }.failed("flush", &error);
        }
    }

    pub(crate) fn is_verifying(&self) -> bool {
        self.0.config.verify
    }

    pub(crate) fn lock_timeout(&self) -> Duration {
        self.0.config.lock_timeout
    }

    pub(crate) fn is_enabled(&self, unit: &Unit) -> bool {
        let disabled = || self.0.disabled.read().unwrap_or_else(PoisonError::into_inner);
        self.is_active()
            && !(self.0.ever_disabled.load(Ordering::Acquire) && disabled().contains(unit))
    }

    pub(crate) fn set_enabled(&self, unit: &Unit, enabled: bool) {
        let mut disabled = self.0.disabled.write().unwrap_or_else(PoisonError::into_inner);
        if enabled {
            disabled.remove(unit);
        } else {
            disabled.insert(unit.clone());
            self.0.ever_disabled.store(true, Ordering::Release);
        }
    }

    /// Whether the trouble that `topic` stands for is new, and so worth a warning.
    pub(crate) fn is_first_warning(&self, topic: Fingerprint) -> bool {
        // `try_lock`, because in a forked child the thread that held this lock no longer exists. As
        // a result, two threads that collide here may both warn.
        self.0
            .warned
            .try_lock()
            .map_or(true, |mut warned| warned.len() < MAX_WARNINGS && warned.insert(topic))
    }

    pub(crate) fn emit(&self, event: &Event) {
        event.trace();
        for Observer(observer) in &self.0.config.observers {
            observer(event);
        }
    }
}

/// Assembles a [`Store`]. A load tries the local layer, then the read-only ones, then the remote.
#[derive(Debug)]
#[must_use]
pub struct StoreBuilder {
    enabled: bool,
    verify: bool,
    layers: Vec<Layer>,
    remote: Option<Box<dyn RemoteLayer>>,
    outbox: Option<Box<dyn Outbox>>,
    observers: Vec<Observer>,
    lock_timeout: Duration,
}

impl StoreBuilder {
    /// Sets the one layer that is written to, holds the locks, and is emptied by a flush.
    pub fn local(mut self, backend: impl Backend + 'static) -> Self {
        self.layers.retain(|layer| layer.role != Role::Local);
        self.layer(Role::Local, Arc::new(backend), None)
    }

    /// Adds a layer that is read in place, and never written to.
    pub fn read_only(self, backend: impl Backend + 'static) -> Self {
        self.layer(Role::ReadOnly, Arc::new(backend), None)
    }

    /// Adds a read-only layer that others can write to, and of which only signed records count.
    pub fn read_only_signed(self, backend: impl Backend + 'static, keyring: Keyring) -> Self {
        self.layer(Role::ReadOnly, Arc::new(backend), Some(keyring))
    }

    /// Sets the remote. Saves go to it in the background, so call
    /// `jitkit_cache_remote::finish_uploads` before the process exits.
    pub fn remote(mut self, remote: impl RemoteLayer + 'static) -> Self {
        self.layers.retain(|layer| !layer.is_remote());
        let (backend, keyring) = (remote.backend(), remote.keyring());
        self.remote = Some(Box::new(remote));
        self.outbox = None;
        self.layer(Role::Remote, backend, Some(keyring))
    }

    /// Sets where the local entries are marked until they have reached the present remote.
    pub fn outbox(self, outbox: impl Outbox + 'static) -> Self {
        Self { outbox: Some(Box::new(outbox)), ..self }
    }

    /// With `true`, compiles on a hit as well, and reports whether the result is the same. The
    /// fresh result is used, and the entry is left as it is.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Calls `observer` with every event, on the thread where it happens, which for an upload is
    /// one of the cache's own.
    pub fn observe(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observers.push(Observer(Box::new(observer)));
        self
    }

    /// Sets how long to wait for someone else's compile before starting one. The default is ten
    /// minutes, which is longer than real compiles take.
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// With `false`, makes a store that is switched off, whatever layers it is given.
    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    /// The store.
    pub fn build(mut self) -> Store {
        if !self.enabled {
            self.layers.clear();
        }
        self.layers.sort_by_key(|layer| layer.role);
        Store(Arc::new(Shared {
            config: self,
            ever_disabled: AtomicBool::new(false),
            disabled: RwLock::default(),
            warned: Mutex::default(),
        }))
    }

    fn layer(mut self, role: Role, backend: Arc<dyn Backend>, keyring: Option<Keyring>) -> Self {
        self.layers.push(Layer { role, backend, keyring });
        self
    }
}

struct Observer(Box<dyn Fn(&Event) + Send + Sync>);

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
