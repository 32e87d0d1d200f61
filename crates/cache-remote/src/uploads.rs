//! Uploading in the background, on threads that last only while there is work.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use jitkit_cache_core::{Error, ErrorKind, Key, Upload};

use crate::PerProcess;

const MAX_THREADS: usize = 8;
/// Entries above this size get two threads at most, so that small ones never wait behind them.
const LARGE: usize = 4 << 20;
const MAX_LARGE: usize = 2;
/// Beyond this many bytes, a waiting entry is read back from the local layer when its turn comes.
const MAX_IN_MEMORY: usize = 256 << 20;
/// Earlier processes' backlogs get one part in this many of the wait at exit, so that they delay
/// the exit only a little.
const BACKLOG_SHARE: u32 = 5;

#[derive(Default)]
struct Uploads {
    state: Mutex<State>,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with the memory that it holds.
    waiting: VecDeque<(Upload, usize)>,
    running: Vec<Running>,
    threads: usize,
    in_memory: usize,
    /// How many uploads wait or run: of this process's entries, and of earlier processes' backlogs.
    own: usize,
    backlogs: usize,
}

#[derive(Clone, Copy, PartialEq)]
struct Running {
    base_key: Option<Key>,
    is_large: bool,
}

/// Has `upload` run on another thread.
pub(crate) fn enqueue(mut upload: Upload) -> Result<(), Error> {
    let uploads = Uploads::of_this_process();
    let mut state = uploads.state();
    let memory = match state.in_memory > MAX_IN_MEMORY {
        false => upload.bytes(),
        true if upload.free_memory() => 0,
        true => {
            let why = "an entry is not uploaded: 256 MiB of others wait, and it has no local copy";
            return Err(Error::new(ErrorKind::TooLarge, why));
        }
    };
    if state.threads < MAX_THREADS {
        match thread::Builder::new().name("jitkit-upload".into()).spawn(move || uploads.work()) {
            Ok(_) => state.threads += 1,
            Err(_) if state.threads > 0 => {}
            Err(cause) => {
                let why = format_args!("cannot start a thread to upload: {cause}");
                return Err(Error::new(ErrorKind::Io, why));
            }
        }
    }
    *state.count_of(upload.base_key()) += 1;
    state.in_memory += memory;
    state.waiting.push_back((upload, memory));
    Ok(())
}

/// Waits until this process's uploads to every [`Remote`](crate::Remote) are done, for `limit` at
/// most, and returns how many are not. Those that it has taken over from earlier processes get a
/// fifth of that time, and count as one.
pub fn finish_uploads(limit: Duration) -> usize {
    let uploads = Uploads::of_this_process();
    let wait = |limit, is_busy: fn(&mut State) -> bool| {
        let waited = uploads.progress.wait_timeout_while(uploads.state(), limit, is_busy);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.own + state.backlogs
    };
    let share = limit / BACKLOG_SHARE;
    wait(share, |state| state.own + state.backlogs > 0);
    wait(limit - share, |state| state.own > 0)
}

impl Uploads {
    fn of_this_process() -> &'static Self {
        static UPLOADS: PerProcess<Uploads> = PerProcess::new();
        UPLOADS.get_or_init(Self::default)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs uploads until none can start. An upload that conflicts with a running one is left
    /// waiting, and the thread of the running one picks it up afterwards.
    fn work(&self) {
        let mut state = self.state();
        while let Some((upload, memory)) = state.take_next() {
            let running = Running::of(&upload);
            state.running.push(running);
            drop(state);
            // A backend that panics must not leave the process waiting for it at exit.
            drop(catch_unwind(AssertUnwindSafe(|| upload.run())));
            state = self.state();
            state.running.retain(|other| *other != running);
            *state.count_of(running.base_key) -= 1;
            state.in_memory -= memory;
            self.progress.notify_all();
        }
        state.threads -= 1;
    }
}

impl State {
    fn take_next(&mut self) -> Option<(Upload, usize)> {
        let large = self.running.iter().filter(|running| running.is_large).count();
        let can_start = |Running { base_key, is_large }| {
            self.running.iter().all(|other| other.base_key != base_key)
                && !(is_large && large >= MAX_LARGE)
        };
        let next = self.waiting.iter().position(|(upload, _)| can_start(Running::of(upload)))?;
        self.waiting.remove(next)
    }

    fn count_of(&mut self, base_key: Option<Key>) -> &mut usize {
        if base_key.is_some() { &mut self.own } else { &mut self.backlogs }
    }
}

impl Running {
    fn of(upload: &Upload) -> Self {
        Self { base_key: upload.base_key(), is_large: upload.bytes() > LARGE }
    }
}
