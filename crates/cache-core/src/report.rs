//! Turning what happened into events, and deciding which of them deserve a warning.

use std::path::PathBuf;
use std::time::Duration;

use tracing::Level;

use crate::{Address, Error, ErrorKind, Event, EventKind, Fingerprinter, Key, Miss, Store, Unit};

/// Reports on one unit, or one overload of it.
#[derive(Clone, Copy)]
pub(crate) struct Reporter<'a> {
    pub(crate) store: &'a Store,
    pub(crate) unit: &'a Unit,
    pub(crate) signature: Option<&'a str>,
}

impl Reporter<'_> {
    pub(crate) fn hit(&self, compile_time: Duration, remote: bool) {
        self.emit(Level::INFO, EventKind::Hit { compile_time, remote });
    }

    pub(crate) fn miss(&self, miss: Miss) -> Miss {
        self.emit(Level::INFO, EventKind::Miss(miss.clone()));
        miss
    }

    pub(crate) fn compiled(&self, miss: &Miss, compile_time: Duration) {
        self.emit(Level::DEBUG, EventKind::Compiled { miss: miss.clone(), compile_time });
    }

    pub(crate) fn saved(&self, bytes: usize) {
        self.emit(Level::DEBUG, EventKind::Saved { bytes: bytes as u64 });
    }

    pub(crate) fn uploading(&self, key: Key) {
        self.emit(Level::DEBUG, EventKind::Uploading(key));
    }

    pub(crate) fn uploaded(&self, key: Key) {
        self.emit(Level::DEBUG, EventKind::Uploaded(key));
    }

    pub(crate) fn waiting(&self, time: Duration) {
        let level = if time.is_zero() { Level::DEBUG } else { Level::WARN };
        self.emit(level, EventKind::Waiting { time });
    }

    pub(crate) fn waited(&self, time: Duration, gave_up: bool) {
        let level = if gave_up { Level::WARN } else { Level::DEBUG };
        self.emit(level, EventKind::Waited { time, gave_up });
    }

    /// Warns once for each function and reason.
    pub(crate) fn uncachable(&self, reason: &str, location: Option<(PathBuf, u32)>, quiet: bool) {
        let topic = ["uncachable", self.unit.id().as_str(), reason];
        let level = if !quiet && self.is_first(&topic) { Level::WARN } else { Level::INFO };
        self.emit(level, EventKind::Uncachable { reason: reason.into(), location });
    }

    /// Warns once for each store: a power cut damages many entries, and all of them heal.
    pub(crate) fn damaged(&self, address: Address<'_>, why: &str) {
        let level = if self.is_first(&["damaged"]) { Level::WARN } else { Level::DEBUG };
        self.emit(level, EventKind::Damaged { reason: format!("{why} ({address})") });
    }

    /// Warns once for each store: a wrong key fails every record alike. In a folder that is not
    /// trusted, unsigned records are the rule, and the folder has had its own warning.
    pub(crate) fn untrusted(&self, address: Address<'_>, why: &str, is_remote: bool) {
        let level =
            if is_remote && self.is_first(&["untrusted"]) { Level::WARN } else { Level::DEBUG };
        self.emit(level, EventKind::Untrusted { reason: format!("{why} ({address})") });
    }

    pub(crate) fn verified(&self, differs_at: Option<u64>) {
        let level = if differs_at.is_some() { Level::WARN } else { Level::INFO };
        self.emit(level, EventKind::Verified { differs_at });
    }

    /// Warns once that the remote fails, once that an entry is too large, and once that one was
    /// lost.
    pub(crate) fn remote_failed(&self, error: &Error) {
        let is_first = match error.kind() {
            ErrorKind::Paused => false,
            ErrorKind::TooLarge => self.is_first(&["remote", "too large"]),
            ErrorKind::Damaged => self.is_first(&["remote", "lost"]),
            _ => self.is_first(&["remote"]),
        };
        let level = if is_first { Level::WARN } else { Level::DEBUG };
        self.emit(level, EventKind::RemoteFailed(error.clone()));
    }

    /// Warns once for each operation and kind of error: a full disk fails every save alike.
    pub(crate) fn failed(&self, operation: &str, error: &Error) {
        let kind = format!("{:?}", error.kind());
        let level = if self.is_first(&[operation, &kind]) { Level::WARN } else { Level::DEBUG };
        self.emit(level, EventKind::Failed(error.clone()));
    }

    fn is_first(&self, topic: &[&str]) -> bool {
        let mut fingerprint = Fingerprinter::new("warning");
        for word in topic {
            fingerprint.text(word);
        }
        self.store.is_first_warning(fingerprint.finish())
    }

    fn emit(&self, level: Level, kind: EventKind) {
        let signature = self.signature.map(String::from);
        self.store.emit(&Event { unit: self.unit.clone(), signature, level, kind });
    }
}
