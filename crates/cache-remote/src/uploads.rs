//! Uploading in the background, on threads that last only while there is work.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use jitkit_cache_core::{Error, ErrorKind, Upload};

use crate::PerProcess;

/// The uploads of one overload share a lane, so that they do not race for its manifest.
const LANES: usize = 8;
/// The most bytes that wait, besides one entry of any size.
const MAX_WAITING: usize = 256 << 20;

#[derive(Default)]
struct Uploads {
    state: Mutex<State>,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    /// `Some` while a thread works on it.
    lanes: [Option<VecDeque<Upload>>; LANES],
    unfinished: usize,
    bytes: usize,
}

/// Has `upload` run on another thread.
pub(crate) fn enqueue(upload: Upload) -> Result<(), Error> {
    let uploads = Uploads::of_this_process();
    let lane = usize::from(upload.base_key().as_bytes()[0]) % LANES;
    let mut state = uploads.state();
    if state.bytes > MAX_WAITING {
        let why = "an entry is not uploaded, since 256 MiB of others are waiting";
        return Err(Error::new(ErrorKind::TooLarge, why));
    }
    if state.lanes[lane].is_none() {
        let worker = thread::Builder::new().name("jitkit-upload".into());
        worker.spawn(move || uploads.work(lane)).map_err(|cause| {
            Error::new(ErrorKind::Io, format_args!("cannot start a thread to upload: {cause}"))
        })?;
    }
    state.unfinished += 1;
    state.bytes += upload.bytes();
    state.lanes[lane].get_or_insert_default().push_back(upload);
    Ok(())
}

/// Waits until this process's uploads to every [`Remote`](crate::Remote) are done, for `limit` at
/// most. Returns how many are not.
pub fn finish_uploads(limit: Duration) -> usize {
    let uploads = Uploads::of_this_process();
    let waited =
        uploads.progress.wait_timeout_while(uploads.state(), limit, |it| it.unfinished > 0);
    waited.unwrap_or_else(PoisonError::into_inner).0.unfinished
}

impl Uploads {
    fn of_this_process() -> &'static Self {
        static UPLOADS: PerProcess<Uploads> = PerProcess::new();
        UPLOADS.get_or_init(Self::default)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, lane: usize) {
        let mut state = self.state();
        while let Some(upload) = state.lanes[lane].as_mut().and_then(VecDeque::pop_front) {
            drop(state);
            let bytes = upload.bytes();
            // A backend that panics must not leave the process waiting for it at exit.
            drop(catch_unwind(AssertUnwindSafe(|| upload.run())));
            state = self.state();
            state.unfinished -= 1;
            state.bytes -= bytes;
            self.progress.notify_all();
        }
        state.lanes[lane] = None;
    }
}
