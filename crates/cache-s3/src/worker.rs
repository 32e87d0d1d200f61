//! The thread that runs the requests.
//!
//! tokio panics when a runtime is entered or dropped on a thread of another. The caller's thread
//! may be one, so ours lives and dies on its own, and callers wait on a plain channel.

use std::sync::mpsc;
use std::{io, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

#[derive(Debug)]
pub(crate) struct Worker {
    runtime: Handle,
    /// Dropping it ends the thread.
    _alive: oneshot::Sender<()>,
}

impl Worker {
    pub(crate) fn start() -> io::Result<Self> {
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
        thread::Builder::new().name("jitkit-s3".into()).spawn(work)?;
        Ok(Self { runtime: started.recv().map_err(io::Error::other)??, _alive })
    }

    /// Waits for `task`, beside those of other callers. It gives `None` if the task panics.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let (sender, result) = mpsc::sync_channel(1);
        self.runtime.spawn(async move { sender.send(task.await).is_ok() });
        result.recv().ok()
    }
}
