//! The lines that `JITKIT_LOG` asks for, on standard error.
//!
//! This is an observer and not a `tracing` subscriber: a process has only one of those, and it is
//! the program's to choose.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Mutex;

use jitkit_cache_core::{Error, LOG_TARGET};
use tracing::Level;
use tracing::level_filters::LevelFilter;

/// The filter that the user gave, if any.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Log(pub(crate) Option<LevelFilter>);

impl Log {
    pub(crate) fn write(self, level: Level, message: &dyn Display) {
        let wanted = match self.0 {
            Some(filter) => level <= filter,
            // Print a warning unless a `tracing` subscriber has already taken it.
            None => level <= Level::WARN && !tracing::enabled!(target: LOG_TARGET, Level::WARN),
        };
        if wanted {
            let label = if level <= Level::WARN { "warning: " } else { "" };
            // One write, so that the lines of several processes do not mix. A closed stream is no
            // reason to fail a compile.
            let _ = io::stderr().write_all(format!("jitkit: {label}{message}\n").as_bytes());
        }
    }

    /// Warns of a folder that cannot be used, once in a process however often it is opened.
    pub(crate) fn warn_once(self, problem: &Error) {
        static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        // `try_lock`, because in a forked child the thread that held the lock no longer exists.
        if WARNED.try_lock().map_or(true, |mut warned| warned.insert(problem.to_string())) {
            tracing::warn!(target: LOG_TARGET, "{problem}");
            self.write(Level::WARN, problem);
        }
    }
}
