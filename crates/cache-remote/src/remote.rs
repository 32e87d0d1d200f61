//! A backend that is shared between machines, and so may be forged, slow or gone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jitkit_cache_core::{
    Address, Backend, Blob, Error, ErrorKind, Inputs, Key, Keyring, RemoteLayer, Unit, UnitId,
    Upload,
};

use crate::breaker::Breaker;
use crate::{Endpoint, PerProcess, Scheme, uploads};

/// The last layer of a [`Store`](jitkit_cache_core::Store). Clones share the connection.
///
/// What is saved to it is signed, and what is read from it must be. Its hits are kept in the local
/// layer. After a failure it is left alone for half a minute, and longer if that goes on.
#[derive(Clone, Debug)]
pub struct Remote {
    link: Arc<Link>,
    keyring: Keyring,
}

impl Remote {
    /// The remote at `endpoint`. It connects when it is first used.
    ///
    /// # Errors
    ///
    /// If `scheme` finds fault with the URL.
    pub fn open(scheme: &Scheme, endpoint: Endpoint, keyring: Keyring) -> Result<Self, Error> {
        let link = Link {
            scheme: scheme.clone(),
            endpoint,
            backend: PerProcess::new(),
            opened: Instant::now(),
            reads: Breaker::default(),
            writes: Breaker::default(),
        };
        link.call(|_| Ok(()))?;
        Ok(Self { link: Arc::new(link), keyring })
    }

    /// Where it is.
    pub fn endpoint(&self) -> &Endpoint {
        &self.link.endpoint
    }

    /// Asks it for a record that it does not have, and says how long the answer took.
    pub fn ping(&self) -> Result<Duration, Error> {
        let (unit, started) = (Unit::new("jitkit", "", "ping"), Instant::now());
        let address = Address { unit: unit.id(), key: Key::new(&unit, &Inputs::new()) };
        self.link.call(|backend| backend.get(address)).map(|_| started.elapsed())
    }
}

impl RemoteLayer for Remote {
    fn backend(&self) -> Arc<dyn Backend> {
        self.link.clone()
    }

    fn keyring(&self) -> Keyring {
        self.keyring.clone()
    }

    fn is_read_only(&self) -> bool {
        self.endpoint().is_read_only()
    }

    fn enqueue(&self, upload: Upload) -> Result<(), Error> {
        uploads::enqueue(upload)
    }
}

/// The backend, behind its breakers.
#[derive(Debug)]
struct Link {
    scheme: Scheme,
    endpoint: Endpoint,
    backend: PerProcess<Result<Box<dyn Backend>, Error>>,
    opened: Instant,
    reads: Breaker,
    /// Apart, since a remote that is full, or refuses this user's writes, may still serve.
    writes: Breaker,
}

impl Link {
    fn call<T>(&self, request: impl FnOnce(&dyn Backend) -> Result<T, Error>) -> Result<T, Error> {
        let backend = self.backend.get_or_init(|| self.scheme.open(&self.endpoint));
        let result = backend.as_ref().map_err(Error::clone).and_then(|it| request(&**it));
        result.map_err(|error| Error::new(error.kind(), self.endpoint.scrub(&error.to_string())))
    }

    fn guarded<T>(
        &self,
        breaker: &Breaker,
        request: impl FnOnce(&dyn Backend) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if [breaker, &self.reads].iter().any(|it| it.is_paused(self.opened.elapsed())) {
            return Err(Error::new(
                ErrorKind::Paused,
                format_args!("{} failed a while ago", self.endpoint),
            ));
        }
        self.call(request).map_err(|error| match error.kind() {
            // These are about one record.
            ErrorKind::Damaged | ErrorKind::TooLarge => error,
            kind => {
                let pause = breaker.fail(self.opened.elapsed());
                let is_for_writes = std::ptr::eq(breaker, &self.writes);
                let how = if is_for_writes { "not written to" } else { "left alone" };
                Error::new(kind, format_args!("{} is {how} for {pause:?}: {error}", self.endpoint))
            }
        })
    }
}

impl Backend for Link {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let (started, timeout) = (Instant::now(), self.endpoint.timeout());
        let blob = self.guarded(&self.reads, |backend| match self.reads.lateness() {
            // Answers that each come just in time would otherwise cost a timeout for every function.
            lateness if lateness > timeout => {
                let why = format_args!("its answers have been {lateness:.1?} late in all; raise its timeout if it is far away");
                Err(Error::new(ErrorKind::Io, why))
            }
            _ => backend.get(address),
        })?;
        let transfer = self.endpoint.timeout_for(blob.as_ref().map_or(0, |it| it.len() as u64));
        // A record saves a compile, and is worth more waiting than the news that there is none.
        let fair = if blob.is_some() { timeout / 2 } else { timeout / 8 };
        self.reads.answered(started.elapsed(), fair + (transfer - timeout));
        Ok(blob)
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.guarded(&self.writes, |backend| backend.put(address, record))?;
        self.writes.answered(Duration::ZERO, Duration::ZERO);
        Ok(())
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.guarded(&self.writes, |backend| backend.remove(address))
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.guarded(&self.reads, |backend| backend.list(unit, limit))
    }
}
