//! How the processes under `jitkit run` tell it what they loaded and compiled.
//!
//! The command names a file in [`VARIABLE`], and each process appends a line for each overload:
//!
//! ```text
//! line = ("loaded" | "compiled" | "uncachable") TAB microseconds TAB overload TAB reason LF
//! ```
//!
//! This is no interface: the file lasts for one run, and a reader skips what it does not know.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use jitkit_cache_core::{Event, EventKind};

/// The variable that names the file.
pub const VARIABLE: &str = "JITKIT_RUN_JOURNAL";

/// What became of an overload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It came from the cache.
    Loaded,
    /// It was compiled, and may be loaded next time.
    Compiled,
    /// It was compiled, as it will be every time.
    Uncachable,
}

/// One line of the file.
#[derive(Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// What became of the overload.
    pub fate: Fate,
    /// How long its compile takes; zero if it is uncachable.
    pub compile_time: Duration,
    /// Its name and signature.
    pub overload: &'a str,
    /// Why it was not loaded.
    pub reason: &'a str,
}

const FATES: [(Fate, &str); 3] =
    [(Fate::Loaded, "loaded"), (Fate::Compiled, "compiled"), (Fate::Uncachable, "uncachable")];

impl<'a> Line<'a> {
    /// Reads a line, without its end.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.split('\t');
        let word = fields.next()?;
        Some(Self {
            fate: FATES.iter().find(|it| it.1 == word)?.0,
            compile_time: Duration::from_micros(fields.next()?.parse().ok()?),
            overload: fields.next()?,
            reason: fields.next()?,
        })
    }
}

/// Appends `event` at once, and in one write, so that a killed process loses nothing and the lines
/// of several do not mix.
pub(crate) fn record(path: &Path, event: &Event) {
    let (fate, time, reason) = match &event.kind {
        EventKind::Hit { compile_time, .. } => (Fate::Loaded, *compile_time, String::new()),
        EventKind::Compiled { compile_time, miss, .. } => {
            (Fate::Compiled, *compile_time, miss.to_string())
        }
        EventKind::Uncachable { reason, .. } => (Fate::Uncachable, Duration::ZERO, reason.clone()),
        _ => return,
    };
    let [overload, reason] = [event.overload(), reason].map(|it| it.replace(char::is_control, " "));
    let line = format!("{}\t{}\t{overload}\t{reason}\n", FATES[fate as usize].1, time.as_micros());
    // It is never made here: once the command has ended, a daemon that it started writes nothing.
    let _ =
        File::options().append(true).open(path).and_then(|mut it| it.write_all(line.as_bytes()));
}
