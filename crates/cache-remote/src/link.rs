//! A remote's backend, with what every request needs: retries, the breakers, and no password in
//! an error.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache_core::{
    Access, Address, Backend, Blob, Error, ErrorKind, Inputs, Key, Unit, UnitId,
};

use crate::breaker::Breaker;
use crate::{Endpoint, PerProcess, Scheme};

/// The pauses, in milliseconds, after a server has said that it is busy. A compile waits for a
/// read, so reads retry less.
const READ_PAUSES: &[u64] = &[10, 40];
const WRITE_PAUSES: &[u64] = &[50, 100, 200, 400, 800, 1600];

/// One refused write may be the fault of its record. This many in a row pause all writes.
const MAX_REFUSALS: u32 = 3;

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) scheme: Scheme,
    pub(crate) endpoint: Endpoint,
    backend: PerProcess<Result<Box<dyn Backend>, Error>>,
    opened: Instant,
    reads: Breaker,
    /// Separate, since a remote that is full, or refuses this user's writes, may still serve.
    writes: Breaker,
    refusals: AtomicU32,
}

/// An address that holds no record, for asking whether a remote works.
pub(crate) fn probe_address(purpose: &str) -> Address<'static> {
    static UNIT: LazyLock<Unit> = LazyLock::new(|| Unit::new("jitkit", "", "ping"));
    Address { unit: UNIT.id(), key: Key::new(&UNIT, &Inputs::new().code(purpose)) }
}

impl Link {
    pub(crate) fn open(scheme: &Scheme, endpoint: Endpoint) -> Result<Self, Error> {
        let link = Self {
            scheme: scheme.clone(),
            endpoint,
            backend: PerProcess::new(),
            opened: Instant::now(),
            reads: Breaker::default(),
            writes: Breaker::default(),
            refusals: AtomicU32::new(0),
        };
        link.call(|_| Ok(())).map(|()| link)
    }

    /// One request, which ignores the breakers.
    pub(crate) fn call<T>(
        &self,
        request: impl Fn(&dyn Backend) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let backend = self.backend.get_or_init(|| self.scheme.open(&self.endpoint));
        let result = backend.as_ref().map_err(Error::clone).and_then(|backend| request(&**backend));
        result.map_err(|error| self.endpoint.scrub(&error))
    }

    /// Retries a request after each of `pauses`, while the server is busy. An error is paired with
    /// whether it was quick: whether it arrived within half the timeout.
    fn call_with_retries<T>(
        &self,
        pauses: &[u64],
        request: impl Fn(&dyn Backend) -> Result<T, Error>,
    ) -> Result<T, (Error, bool)> {
        let mut pauses = pauses.iter();
        loop {
            let started = Instant::now();
            let error = match self.call(&request) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let is_quick = started.elapsed() < self.endpoint.timeout() / 2;
            match pauses.next().filter(|_| is_quick && error.kind() == ErrorKind::Busy) {
                Some(&millis) => thread::sleep(Duration::from_millis(millis)),
                None => return Err((error, is_quick)),
            }
        }
    }

    fn check_not_paused(&self, breakers: &[&Breaker]) -> Result<(), Error> {
        if breakers.iter().any(|breaker| breaker.is_paused(self.opened.elapsed())) {
            let why = format_args!("{} failed a while ago", self.endpoint);
            return Err(Error::new(ErrorKind::Paused, why));
        }
        Ok(())
    }

    fn pause_reads(&self, error: &Error) -> Error {
        let (endpoint, pause) = (&self.endpoint, self.reads.fail(self.opened.elapsed()));
        Error::new(error.kind(), format_args!("{endpoint} is left alone for {pause:?}: {error}"))
    }

    fn read(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        let answer = self.call_with_retries(READ_PAUSES, |backend| backend.get(address));
        answer.map_err(|(error, is_quick)| {
            // If the remote answers for another address, only this record is at fault. It then counts
            // as damaged, so it costs one compile and is replaced.
            let answers = || self.call(|backend| backend.get(probe_address("read"))).is_ok();
            match error.kind() {
                ErrorKind::Damaged | ErrorKind::TooLarge => error,
                _ if is_quick && answers() => Error::new(
                    ErrorKind::Damaged,
                    format_args!("the remote cannot read it: {error}"),
                ),
                _ => self.pause_reads(&error),
            }
        })
    }

    fn write(&self, request: impl Fn(&dyn Backend) -> Result<(), Error>) -> Result<(), Error> {
        self.check_not_paused(&[&self.reads, &self.writes])?;
        let Err((error, is_quick)) = self.call_with_retries(WRITE_PAUSES, request) else {
            self.refusals.store(0, Relaxed);
            self.writes.answered(Duration::ZERO, Duration::ZERO);
            return Ok(());
        };
        let (endpoint, kind) = (&self.endpoint, error.kind());
        let is_about_this_record = kind == ErrorKind::TooLarge
            || (is_quick && self.refusals.fetch_add(1, Relaxed) + 1 < MAX_REFUSALS);
        if is_about_this_record {
            return Err(Error::new(kind, format_args!("an upload to {endpoint} failed: {error}")));
        }
        let pause = self.writes.fail(self.opened.elapsed());
        Err(Error::new(kind, format_args!("{endpoint} is not written to for {pause:?}: {error}")))
    }
}

impl Backend for Link {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.check_not_paused(&[&self.reads])?;
        let (started, timeout) = (Instant::now(), self.endpoint.timeout());
        // A remote that is merely slow is paused too. Otherwise answers that each arrive just
        // within the timeout would delay every function. With the default timeout, three hits of
        // 1.7 s each trip the breaker.
        let lateness = self.reads.lateness();
        if lateness > timeout {
            let why = format!(
                "its answers have been {lateness:.1?} late in all; raise its timeout if it is far away"
            );
            return Err(self.pause_reads(&Error::new(ErrorKind::Io, why)));
        }
        let blob = self.read(address)?;
        let transfer = self.endpoint.timeout_for(blob.as_ref().map_or(0, |blob| blob.len() as u64));
        // A hit saves a compile, so it may take longer than a miss.
        let allowance = if blob.is_some() { timeout / 2 } else { timeout / 8 };
        self.reads.answered(started.elapsed(), allowance + (transfer - timeout));
        Ok(blob)
    }

    /// No compile waits for a record that is only inspected, so a slow answer does not count
    /// towards the breaker.
    fn get_for(&self, address: Address<'_>, access: Access) -> Result<Option<Blob>, Error> {
        if access != Access::Inspect {
            return self.get(address);
        }
        self.check_not_paused(&[&self.reads])?;
        self.read(address)
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.write(|backend| backend.put(address, record))
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.write(|backend| backend.remove(address))
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.check_not_paused(&[&self.reads])?;
        self.call(|backend| backend.list(unit, limit))
    }
}
