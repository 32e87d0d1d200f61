//! How processes tell the program that started them what they loaded and compiled.
//!
//! A launcher such as `jitkit run` makes an empty file and names it in [`VARIABLE`]. Each process
//! that takes its settings from the environment then appends a line for each overload:
//!
//! ```text
//! line = ("loaded" | "compiled" | "uncachable") TAB microseconds TAB overload TAB reason LF
//!      | ("uploading" | "uploaded") TAB "0" TAB overload TAB key LF
//! ```
//!
//! The processes may be of another release, so a reader skips the lines that it cannot parse.
//!
//! ```
//! use jitkit_cache::journal::{Line, Outcome};
//!
//! let line = Line::parse("compiled\t1500\tgeometry.area(f64)\tfirst time").unwrap();
//! assert_eq!((line.outcome, line.reason), (Outcome::Compiled, "first time"));
//! ```

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use jitkit_cache_core::{Event, EventKind};

/// The environment variable that names the file.
pub const VARIABLE: &str = "JITKIT_RUN_JOURNAL";

/// What has become of an overload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It came from the cache.
    Loaded,
    /// It was compiled, and may be loaded next time.
    Compiled,
    /// It was compiled, as it will be every time.
    Uncachable,
    /// Its entry is to go to the remote. Unless `Uploaded` follows, it has not.
    Uploading,
    /// Its entry has reached the remote.
    Uploaded,
}

/// One line of the file.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line<'a> {
    /// What has become of the overload.
    pub outcome: Outcome,
    /// How long its compile takes; zero if it is uncachable.
    pub compile_time: Duration,
    /// Its name and signature.
    pub overload: &'a str,
    /// Why it was not loaded, if it was not; or, for an upload, the entry's key.
    pub reason: &'a str,
}

const WORDS: [(Outcome, &str); 5] = [
    (Outcome::Loaded, "loaded"),
    (Outcome::Compiled, "compiled"),
    (Outcome::Uncachable, "uncachable"),
    (Outcome::Uploading, "uploading"),
    (Outcome::Uploaded, "uploaded"),
];

impl<'a> Line<'a> {
    /// Reads a line, without its end. It is `None` if the line is cut off or of an unknown kind.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.split('\t');
        let word = fields.next()?;
        Some(Self {
            outcome: WORDS.iter().find(|(_, known)| *known == word)?.0,
            compile_time: Duration::from_micros(fields.next()?.parse().ok()?),
            overload: fields.next()?,
            reason: fields.next()?,
        })
    }
}

/// Appends `event` at once, and in one write, so that a killed process loses nothing and the lines
/// of several do not mix.
pub(crate) fn record(path: &Path, event: &Event) {
    let (outcome, time, reason) = match &event.kind {
        EventKind::Hit { compile_time, .. } => (Outcome::Loaded, *compile_time, String::new()),
        EventKind::Compiled { compile_time, miss, .. } => {
            (Outcome::Compiled, *compile_time, miss.to_string())
        }
        EventKind::Uncachable { reason, .. } => {
            (Outcome::Uncachable, Duration::ZERO, reason.clone())
        }
        EventKind::Uploading(key) => (Outcome::Uploading, Duration::ZERO, key.to_string()),
        EventKind::Uploaded(key) => (Outcome::Uploaded, Duration::ZERO, key.to_string()),
        _ => return,
    };
    let [overload, reason] =
        [event.overload(), reason].map(|text| text.replace(char::is_control, " "));
    let line =
        format!("{}\t{}\t{overload}\t{reason}\n", WORDS[outcome as usize].1, time.as_micros());
    // Never create the file: after the launcher has removed it, a daemon that is still running must
    // write nothing.
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(line.as_bytes()));
}
