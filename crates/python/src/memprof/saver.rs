//! A thread that keeps profile files up to date, for a process that may be killed at any moment.
//!
//! It never needs the GIL, since the line that fills the machine is often one long native call.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, process, thread};

use pyo3::prelude::*;

use super::bytes::thread::{Mode, Thread};
use super::{profile, reserve, running};
use crate::lock;

const INTERVAL: Duration = Duration::from_millis(500);

static SAVER: Mutex<Saver> = Mutex::new(Saver { process: 0, jobs: Vec::new() });

struct Saver {
    /// The process whose thread and jobs these are. A forked child has neither.
    process: u32,
    jobs: Vec<Job>,
}

pub(super) struct Job {
    pub(super) recording: u64,
    pub(super) path: Option<PathBuf>,
    /// The precision of the report that is printed at the end, and whether it must be ASCII.
    pub(super) report: Option<(usize, bool)>,
}

pub(super) fn add(job: Job) -> io::Result<()> {
    Thread::with(|thread| {
        thread.hidden(|| {
            let mut saver = lock(&SAVER);
            if saver.process != process::id() {
                let _thread = thread::Builder::new().name("jitkit-memprof".into()).spawn(run)?;
                #[cfg(unix)]
                super::signals::wake_on_termination(_thread.thread());
                *saver = Saver { process: process::id(), jobs: Vec::new() };
            }
            saver.jobs.retain(|earlier| earlier.recording != job.recording);
            saver.jobs.push(job);
            Ok(())
        })
    })
}

#[cfg(unix)]
pub(super) fn hold() -> impl Sized {
    lock(&SAVER)
}

/// Saves and reports now, since the process is about to end.
#[pyfunction]
pub(crate) fn memprof_save_for_the_last_time(py: Python<'_>) {
    py.detach(|| Thread::with(|thread| thread.hidden(|| lock(&SAVER).finish())));
}

/// Installs our handlers again, in case the program has just restored a default one.
#[pyfunction]
pub(crate) fn memprof_catch_termination() {
    #[cfg(unix)]
    super::signals::catch();
}

fn run() {
    Thread::with(|thread| thread.enter(Mode::Hidden));
    reserve::rescue_any_size_on_this_thread();
    #[cfg(unix)]
    super::signals::block_all();
    loop {
        #[cfg(unix)]
        super::signals::end_if_terminated(|| {
            let mut saver = lock(&SAVER);
            saver.finish();
            // The program must not get past its own last save, and end with a status of 0.
            std::mem::forget(saver);
        });
        let saver = lock(&SAVER);
        for Job { recording, path, .. } in saver.jobs.iter().filter(|_| reserve::has_room()) {
            if let Some(path) = path.as_deref().filter(|path| profile::can_be_replaced(path))
                && let Some(profile) = running::profile(None, *recording)
            {
                // The final write, in `finish`, reports any error.
                let _ = profile::write(&profile, path);
            }
        }
        drop(saver);
        thread::park_timeout(INTERVAL);
    }
}

impl Saver {
    fn finish(&mut self) {
        reserve::memprof_spend_reserve();
        let jobs = std::mem::take(&mut self.jobs);
        for Job { recording, path, report } in jobs.iter().filter(|_| self.process == process::id())
        {
            let Some(profile) = running::profile(None, *recording) else { continue };
            let written = path.as_ref().map(|path| (path, profile::write(&profile, path)));
            // A worker's folder is gone if its parent has ended.
            let Some((precision, is_ascii)) = *report else { continue };
            if let Some((path, Err(error))) = written {
                let _ = writeln!(io::stderr(), "jitkit: cannot write {}: {error}", path.display());
            }
            let report = profile.report().precision(precision);
            let mut text = if is_ascii { report.ascii() } else { report }.to_string();
            if is_ascii {
                let escape =
                    |c: char| if c.is_ascii() { c.into() } else { c.escape_default().to_string() };
                text = text.chars().map(escape).collect();
            }
            let _ = io::stdout().write_all(text.as_bytes());
            let workers = running::with(None, |all| all.get(*recording)?.workers.take());
            let _ = workers.map(fs::remove_dir_all);
        }
    }
}
