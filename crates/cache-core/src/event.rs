//! What the cache did, as data and as a line of text.

use std::fmt::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use tracing::Level;

use crate::{Error, Key, Miss, Unit};

/// The `tracing` target of the cache's events.
pub const LOG_TARGET: &str = "jitkit::cache";

/// Something that happened to one unit. It displays as one line, such as
/// `m.f(int64): recompiled, rate.tax changed`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The unit.
    pub unit: Unit,
    /// The overload's signature, where it was given as text.
    pub signature: Option<String>,
    /// `WARN` for the first of each trouble, `INFO` for hits, misses and refusals, else `DEBUG`.
    pub level: Level,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`Event`] reports. Each load gives exactly one `Hit` or one `Miss`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// An overload was loaded.
    #[non_exhaustive]
    Hit {
        /// How long it once took to compile.
        compile_time: Duration,
        /// Whether it came from the remote.
        remote: bool,
    },
    /// An overload has to be compiled.
    Miss(Miss),
    /// An overload that can be cached was compiled, whether or not there is a layer to store it in.
    #[non_exhaustive]
    Compiled {
        /// Why it was not loaded.
        miss: Miss,
        /// How long that took.
        compile_time: Duration,
    },
    /// An overload was stored.
    #[non_exhaustive]
    Saved {
        /// The size of its entry.
        bytes: u64,
    },
    /// The entry with this key is to go to the remote. Unless `Uploaded` follows, it has not.
    Uploading(Key),
    /// The entry with this key has reached the remote.
    Uploaded(Key),
    /// An overload cannot be cached.
    #[non_exhaustive]
    Uncachable {
        /// Why not.
        reason: String,
        /// The file and line of its definition, where the compiler gave them.
        location: Option<(PathBuf, u32)>,
    },
    /// A record failed a check, and was not used.
    #[non_exhaustive]
    Damaged {
        /// Which record, and what is wrong with it.
        reason: String,
    },
    /// A record that needs a signature had no valid one, and was not used.
    #[non_exhaustive]
    Untrusted {
        /// Which record, and what is wrong with it.
        reason: String,
    },
    /// A fresh compile was compared with the entry that would have been loaded.
    #[non_exhaustive]
    Verified {
        /// The offset of the first byte that differs, if one does.
        differs_at: Option<u64>,
    },
    /// Someone else is compiling the same overload. It comes when a wait starts, and after a minute.
    #[non_exhaustive]
    Waiting {
        /// How long the wait has been so far.
        time: Duration,
    },
    /// A wait has ended.
    #[non_exhaustive]
    Waited {
        /// How long the wait was.
        time: Duration,
        /// Whether it ended before the other compile did.
        gave_up: bool,
    },
    /// The storage failed, and the cache carried on without it.
    Failed(Error),
    /// The remote failed, and the cache carried on with its other layers.
    RemoteFailed(Error),
}

impl Event {
    /// The unit and the signature, such as `m.f(int64)`.
    pub fn overload(&self) -> String {
        match &self.signature {
            Some(signature) if signature.starts_with('(') => format!("{}{signature}", self.unit),
            Some(signature) => format!("{}({signature})", self.unit),
            None => self.unit.to_string(),
        }
    }

    pub(crate) fn trace(&self) {
        // `tracing` wants its levels to be constants.
        match self.level {
            Level::WARN => tracing::warn!(target: LOG_TARGET, "{self}"),
            Level::INFO => tracing::info!(target: LOG_TARGET, "{self}"),
            _ => tracing::debug!(target: LOG_TARGET, "{self}"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(OneLine(f), "{}: {}", self.overload(), self.kind)
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hit { compile_time, remote } => {
                let from = if *remote { " from the remote" } else { "" };
                write!(f, "loaded{from}, saving {compile_time:.1?}")
            }
            Self::Miss(miss) if miss.is_new() => write!(f, "compiled, {miss}"),
            Self::Miss(miss) => write!(f, "recompiled, {miss}"),
            Self::Compiled { compile_time, .. } => write!(f, "took {compile_time:.1?} to compile"),
            Self::Saved { bytes } => write!(f, "saved, {bytes} bytes"),
            Self::Uploading(_) => f.write_str("uploading"),
            Self::Uploaded(_) => f.write_str("uploaded"),
            Self::Uncachable { reason, location: None } => write!(f, "cannot be cached: {reason}"),
            Self::Uncachable { reason, location: Some((file, line)) } => {
                write!(f, "cannot be cached: {reason} (defined at {}:{line})", file.display())
            }
            Self::Damaged { reason } => write!(f, "ignored a damaged record: {reason}"),
            Self::Untrusted { reason } => {
                write!(f, "ignored a record that is not trusted: {reason}")
            }
            Self::Verified { differs_at: None } => f.write_str("verified, its entry is the same"),
            Self::Verified { differs_at: Some(offset) } => write!(
                f,
                "its entry differs from a fresh compile, from byte {offset}: an input is missing \
                 from its key, or the compiler's output is not reproducible"
            ),
            Self::Waiting { time } => {
                write!(f, "waiting for another process or thread to compile it, {time:.0?} so far")
            }
            Self::Waited { time, gave_up } => {
                let verb = if *gave_up { "gave up after waiting" } else { "waited" };
                write!(f, "{verb} {time:.1?} for another compile")
            }
            Self::Failed(error) => write!(f, "going on without the cache: {error}"),
            Self::RemoteFailed(error) => write!(f, "going on without the remote: {error}"),
        }
    }
}

/// Escapes control characters, so that no name can break a log's lines or steer a terminal.
struct OneLine<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl Write for OneLine<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match needs_escaping(c) {
            true => write!(self.0, "{}", c.escape_default()),
            false => self.0.write_char(c),
        })
    }
}

/// Controls, line separators, and the marks that reorder text.
fn needs_escaping(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
