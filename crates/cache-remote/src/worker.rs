//! Running an async client on a thread of its own, for callers that block.
//!
//! tokio panics when a runtime is entered or dropped on a thread of another. The caller's thread
//! may be one, so ours lives and dies on its own, and callers wait on a plain channel.

use std::sync::{OnceLock, mpsc};
use std::{io, thread};

use jitkit_cache_core::{Error, ErrorKind};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// A tokio runtime with a thread of its own, which starts with the first request.
///
/// It is for a client whose spawned tasks must run between requests, as an HTTP client's do. A
/// client with none is faster on an [`InlineRuntime`](crate::InlineRuntime).
#[derive(Debug, Default)]
pub struct Worker(OnceLock<io::Result<Thread>>);

#[derive(Debug)]
struct Thread {
    runtime: Handle,
    /// Dropping it ends the thread.
    _alive: oneshot::Sender<()>,
}

impl Worker {
    /// Waits for `request`, beside those of other callers. Any thread may call this.
    ///
    /// # Errors
    ///
    /// If the thread cannot be started, or `request` panics.
    pub fn run<T: Send + 'static>(
        &self,
        request: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Error> {
        let thread = self.0.get_or_init(Thread::start).as_ref().map_err(|cause| {
            Error::new(ErrorKind::Io, format_args!("cannot start a thread for requests: {cause}"))
        })?;
        let (sender, result) = mpsc::sync_channel(1);
        thread.runtime.spawn(async move { sender.send(request.await).is_ok() });
        result.recv().map_err(|_| Error::new(ErrorKind::Io, "the request panicked"))
    }
}

impl Thread {
    fn start() -> io::Result<Self> {
        let ((_alive, dropped), (sender, started)) = (oneshot::channel(), mpsc::sync_channel(1));
        let work = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                let _ = sender.send(Ok(runtime.handle().clone()));
                let _ = runtime.block_on(dropped);
                // A name may still be resolving.
                runtime.shutdown_background();
            }
            Err(error) => drop(sender.send(Err(error))),
        };
        thread::Builder::new().name("jitkit-remote".into()).spawn(work)?;
        Ok(Self { runtime: started.recv().map_err(io::Error::other)??, _alive })
    }
}
