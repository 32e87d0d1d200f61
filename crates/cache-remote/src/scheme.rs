//! How a backend plugs in.

use std::fmt;
use std::sync::Arc;

use jitkit_cache_core::{Backend, Error};

use crate::Endpoint;

type Open = dyn Fn(&Endpoint) -> Result<Box<dyn Backend>, Error> + Send + Sync;

/// A kind of URL, such as `redis`, and the way to open a backend for one.
#[derive(Clone)]
pub struct Scheme {
    name: String,
    open: Arc<Open>,
}

impl Scheme {
    /// `open` checks the URL and makes the backend, but does not connect: its errors are those of
    /// a wrong setting. It is called again in a forked child, so a backend need not survive a fork.
    ///
    /// The backend must keep to the endpoint's timeouts, and should not try again after one.
    pub fn new<B: Backend + 'static>(
        name: &str,
        open: impl Fn(&Endpoint) -> Result<B, Error> + Send + Sync + 'static,
    ) -> Self {
        let open = move |endpoint: &Endpoint| Ok(Box::new(open(endpoint)?) as Box<dyn Backend>);
        Self { name: name.to_ascii_lowercase(), open: Arc::new(open) }
    }

    /// What its URLs have before `://`, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn open(&self, endpoint: &Endpoint) -> Result<Box<dyn Backend>, Error> {
        (self.open)(endpoint)
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scheme({})", self.name)
    }
}
