//! Running an async client on the threads that call it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::{io, thread};

use jitkit_cache_core::{Error, ErrorKind};
use tokio::runtime::{Builder, Handle, Runtime};

/// A tokio runtime that its callers drive, so that a request costs no switch of threads.
///
/// Nothing runs between requests. A client that spawns tasks needs a [`Worker`](crate::Worker).
#[derive(Debug, Default)]
pub struct InlineRuntime(OnceLock<io::Result<Runtime>>);

impl InlineRuntime {
    /// Runs `request`, beside those of other callers. Any thread may call this.
    ///
    /// # Errors
    ///
    /// If the system has no descriptor or thread to spare, or `request` panics.
    pub fn run<T: Send>(&self, request: impl Future<Output = T> + Send) -> Result<T, Error> {
        let cannot_start = |cause: &io::Error| {
            Error::new(ErrorKind::Io, format_args!("cannot start a request: {cause}"))
        };
        let build =
            || Builder::new_current_thread().thread_name("jitkit-remote").enable_all().build();
        let runtime = self.0.get_or_init(build).as_ref().map_err(cannot_start)?;
        let run = || runtime.block_on(request);

        let result = if Handle::try_current().is_err_and(|why| why.is_missing_context()) {
            // tokio panics when it can start no thread to resolve a name on.
            catch_unwind(AssertUnwindSafe(run))
        } else {
            // tokio refuses to block a thread that belongs to another runtime, or that is ending.
            thread::scope(|scope| Ok(thread::Builder::new().spawn_scoped(scope, run)?.join()))
                .map_err(|cause: io::Error| cannot_start(&cause))?
        };
        result.map_err(|_| Error::new(ErrorKind::Io, "the request panicked"))
    }
}

impl Drop for InlineRuntime {
    /// A plain drop would wait for a name that is still resolving, and panic in an async host.
    fn drop(&mut self) {
        if let Some(Ok(runtime)) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
