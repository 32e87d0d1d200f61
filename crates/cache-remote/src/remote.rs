//! A backend that is shared between machines, and so may be forged, slow or gone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jitkit_cache_core::{Address, Backend, Error, ErrorKind, Keyring, RemoteLayer, Store, Upload};

use crate::ahead::PrefetchingBackend;
use crate::conformance::{self, Verdict};
use crate::link::{Link, probe_address};
use crate::{Endpoint, Scheme, uploads};

/// The last layer of a [`Store`]. Clones share the connection.
///
/// What is saved to it is signed, and what is read from it must be. Its hits are kept in the local
/// layer. After a failure it is left alone for half a minute, and longer if that goes on.
#[derive(Clone, Debug)]
pub struct Remote {
    link: Arc<Link>,
    keyring: Keyring,
    ahead: Option<Arc<PrefetchingBackend>>,
}

impl Remote {
    /// The remote at `endpoint`. It connects when it is first used, and is read-only if `keyring`
    /// holds only public keys.
    ///
    /// # Errors
    ///
    /// If `scheme` finds fault with the URL.
    pub fn open(scheme: &Scheme, endpoint: Endpoint, keyring: Keyring) -> Result<Self, Error> {
        let is_read_only = endpoint.is_read_only() || keyring.signer().is_none();
        let link = Link::open(scheme, endpoint.with_read_only(is_read_only))?;
        Ok(Self { link: Arc::new(link), keyring, ahead: None })
    }

    /// Has it fetch, side by side, the records that earlier runs of the program went on to use.
    /// Call [`save_itineraries`](crate::save_itineraries) before the process exits.
    #[must_use]
    pub fn fetching_ahead(self) -> Self {
        let plain = Self { ahead: None, ..self };
        let itineraries = Store::builder().remote(plain.clone()).build();
        Self { ahead: Some(PrefetchingBackend::new(plain.link.clone(), itineraries)), ..plain }
    }

    /// Where it is.
    pub fn endpoint(&self) -> &Endpoint {
        &self.link.endpoint
    }

    /// Asks it for a record that it does not have, and says how long the answer took.
    pub fn ping(&self) -> Result<Duration, Error> {
        let started = Instant::now();
        match self.link.call(|backend| backend.get(probe_address("read")))? {
            None => Ok(started.elapsed()),
            Some(_) => {
                let why = "it has an answer for any name, as a web site may; check its URL";
                Err(Error::new(ErrorKind::Invalid, why))
            }
        }
    }

    /// Writes a few bytes and reads them back. It removes them again if it may.
    pub fn try_write(&self) -> Result<(), Error> {
        const PROBE: &[u8] = b"a test of whether this cache can be written to; JITKIT";
        // Another's test at the same moment must not remove ours.
        let address = probe_address(&format!("{:?} {}", Instant::now(), std::process::id()));
        self.link.call(|backend| {
            backend.put(address, PROBE)?;
            let read = backend.get(address);
            let _ = backend.remove(address);
            match read?.as_deref() {
                Some(PROBE) => Ok(()),
                _ => Err(Error::new(ErrorKind::Io, "it accepts a write, and does not keep it")),
            }
        })
    }

    /// Runs the conformance suite on its backend, and gives each rule's verdict as it comes. That
    /// writes about 16 MiB, in units of its own, unless it is read-only.
    pub fn check_conformance(&self) -> impl Iterator<Item = Verdict> {
        conformance::verdicts(self.link.scheme.clone(), self.link.endpoint.clone())
    }
}

impl RemoteLayer for Remote {
    fn backend(&self) -> Arc<dyn Backend> {
        match &self.ahead {
            Some(ahead) => ahead.clone(),
            None => self.link.clone(),
        }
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

    fn note_use(&self, address: Address<'_>) {
        self.ahead.iter().for_each(|ahead| ahead.note_use(address));
    }
}
