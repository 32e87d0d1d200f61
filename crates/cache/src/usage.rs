//! Counting hits and misses for `jitkit cache status`.
//!
//! A hit only adds to counters in memory. They go to the folder with a process's first event, at
//! most once a second after that, and at its end.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Instant;

use jitkit_cache_core::{Event, EventKind, Miss};
use jitkit_cache_fs::{DirBackend, Usage};
use jitkit_cache_remote::PerProcess;

static ALL: PerProcess<Mutex<Vec<Weak<Counts>>>> = PerProcess::new();

/// An observer that counts into `folder`.
pub(crate) fn counter(folder: Arc<DirBackend>) -> impl Fn(&Event) + Send + Sync {
    // A forked child must not write its parent's counts a second time.
    let counts = PerProcess::new();
    move |event| counts.get_or_init(|| Counts::register(folder.clone())).note(&event.kind)
}

/// Writes all of this process's counts.
pub(crate) fn flush() {
    let all = with_all(|all| all.iter().filter_map(Weak::upgrade).collect::<Vec<_>>());
    all.iter().for_each(|counts| counts.flush());
}

fn with_all<R>(action: impl FnOnce(&mut Vec<Weak<Counts>>) -> R) -> R {
    action(&mut ALL.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner))
}

struct Counts {
    folder: Arc<DirBackend>,
    started: Instant,
    /// The second since `started` from which the next flush is due.
    due: AtomicU64,
    hits: AtomicU64,
    remote_hits: AtomicU64,
    misses: AtomicU64,
    uncachable: AtomicU64,
    remote_errors: AtomicU64,
    saved_micros: AtomicU64,
}

impl Counts {
    fn register(folder: Arc<DirBackend>) -> Arc<Self> {
        let [due, hits, remote_hits, misses, uncachable, remote_errors, saved_micros] =
            Default::default();
        let started = Instant::now();
        let counts = Arc::new(Self {
            folder,
            started,
            due,
            hits,
            remote_hits,
            misses,
            uncachable,
            remote_errors,
            saved_micros,
        });
        with_all(|all| {
            all.retain(|counts| counts.strong_count() > 0);
            all.push(Arc::downgrade(&counts));
        });
        counts
    }

    fn note(&self, event: &EventKind) {
        match event {
            EventKind::Hit { compile_time, remote, .. } => {
                self.hits.fetch_add(1, Relaxed);
                self.saved_micros.fetch_add(compile_time.as_micros() as u64, Relaxed);
                if *remote {
                    self.remote_hits.fetch_add(1, Relaxed);
                }
            }
            EventKind::Miss(Miss::Disabled | Miss::Verifying) => return,
            EventKind::Miss(_) => _ = self.misses.fetch_add(1, Relaxed),
            EventKind::Uncachable { .. } => _ = self.uncachable.fetch_add(1, Relaxed),
            EventKind::RemoteFailed(_) => _ = self.remote_errors.fetch_add(1, Relaxed),
            _ => return,
        }
        let second = self.started.elapsed().as_secs();
        if second >= self.due.load(Relaxed) {
            self.due.store(second + 1, Relaxed);
            self.flush();
        }
    }

    fn flush(&self) {
        let mut usage = Usage::default();
        usage.hits = self.hits.swap(0, Relaxed);
        usage.remote_hits = self.remote_hits.swap(0, Relaxed);
        usage.misses = self.misses.swap(0, Relaxed);
        usage.uncachable = self.uncachable.swap(0, Relaxed);
        usage.remote_errors = self.remote_errors.swap(0, Relaxed);
        usage.saved_micros = self.saved_micros.swap(0, Relaxed);
        if usage != Usage::default() {
            // The counts are only statistics, so losing some is worth no warning.
            let _ = self.folder.add_usage(usage);
        }
    }
}

impl Drop for Counts {
    fn drop(&mut self) {
        self.flush();
    }
}
