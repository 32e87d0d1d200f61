//! What the cache holds, how it is set up, and what it has saved.

use std::path::{self, Path, PathBuf};
use std::time::Duration;

use jitkit_cache::inspect::{Content, Fault};
use jitkit_cache::remote::Remote;
use jitkit_cache::{InForce, KeyId, Keyring, Mode};
use jitkit_cache_fs::Maintenance;
use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};

use crate::admin::Admin;
use crate::error::Error;
use crate::progress::{Reporter, Step};
use crate::serialize;
use crate::walk::{self, Depth};

/// The result of [`Admin::status`]. It holds no password and no key.
///
/// Hits and misses are summed over all programs that write to the root. One that is still running
/// may not have added its latest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The folder that holds the cache, as an absolute path.
    #[serde(serialize_with = "serialize::path")]
    pub root: PathBuf,
    /// Whether a cache has been made there.
    pub exists: bool,
    /// What it holds.
    #[serde(flatten)]
    pub contents: Contents,
    /// The overloads that were loaded, from any layer.
    pub hits: u64,
    /// Those of the hits that came from the remote.
    pub remote_hits: u64,
    /// The overloads that had to be compiled.
    pub misses: u64,
    /// The compiles whose result could not be cached.
    pub uncachable: u64,
    /// How long the hits had taken to compile.
    #[serde(rename = "saved_seconds", serialize_with = "serialize::seconds")]
    pub time_saved: Duration,
    /// How the cache is set up.
    pub settings: SettingsSummary,
    /// The remote, if the settings name one.
    pub remote: Option<RemoteStatus>,
}

/// A cache's records, counted by their metadata.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Contents {
    /// The lengths of all records, the notes of uncachable overloads included.
    pub bytes: u64,
    /// The records that hold code.
    pub entries: u64,
    /// The records that lead to entries with dependencies.
    pub manifests: u64,
    /// The records in another release's format.
    pub other_format: u64,
    /// The records that are damaged, or could not be read.
    pub unreadable: u64,
}

/// The settings, without their secrets.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SettingsSummary {
    /// Whether the cache is on, off or verifying.
    #[serde(serialize_with = "serialize_mode")]
    pub mode: Mode,
    /// The size limit, in bytes.
    pub max_size: u64,
    /// Whether the folder's group may write to it.
    #[serde(rename = "sharing", serialize_with = "serialize_sharing")]
    pub shared_with_group: bool,
    /// The folders that are only read, as absolute paths.
    #[serde(serialize_with = "serialize::paths")]
    pub read_only: Vec<PathBuf>,
    /// The keys that are accepted, the signer first.
    #[serde(serialize_with = "serialize::texts")]
    pub key_ids: Vec<KeyId>,
}

/// A remote, and how it answered one request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RemoteStatus {
    /// Its URL, without a password.
    pub url: String,
    /// Whether it is never written to.
    pub read_only: bool,
    /// How long it may stay silent.
    pub timeout: Duration,
    /// How long its answer took, or why none came.
    pub answer: Result<Duration, jitkit_cache::Error>,
}

impl Admin {
    /// Counts the records, reads the counts of hits and misses, and sends the remote one request.
    ///
    /// # Errors
    ///
    /// If the cache cannot be listed, or is not trusted. A remote that fails is part of the result.
    pub fn status(&self) -> Result<Status, Error> {
        let cache = self.open()?;
        let usage = cache.as_ref().map(Maintenance::usage).transpose()?.unwrap_or_default();
        let contents = cache.as_ref().map(|cache| Contents::of(cache, &self.progress));
        Ok(Status {
            root: absolute(self.root()),
            exists: cache.is_some(),
            contents: contents.transpose()?.unwrap_or_default(),
            hits: usage.hits,
            remote_hits: usage.remote_hits,
            misses: usage.misses,
            uncachable: usage.uncachable,
            time_saved: Duration::from_micros(usage.saved_micros),
            settings: SettingsSummary::of(&self.settings),
            remote: self.settings.remote.as_ref().map(RemoteStatus::of),
        })
    }
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}

impl Contents {
    fn of(cache: &Maintenance, progress: &Reporter) -> Result<Self, Error> {
        let mut contents = Self::default();
        walk::each_record(cache, progress, Step::Counting, |address, listed| {
            let Some(opened) = walk::open(cache, address, Depth::Metadata) else { return Ok(()) };
            contents.bytes += listed.len;
            match opened.map(|opened| opened.description) {
                Ok(description) if walk::is_uncachable_note(&description) => {}
                Ok(description) => match description.content {
                    Content::Entry { .. } => contents.entries += 1,
                    Content::Manifest { .. } => contents.manifests += 1,
                },
                Err(Fault::OtherFormat(_)) => contents.other_format += 1,
                Err(Fault::Damaged(_) | Fault::Io(_)) => contents.unreadable += 1,
            }
            Ok(())
        })?;
        Ok(contents)
    }
}

impl SettingsSummary {
    fn of(settings: &InForce) -> Self {
        Self {
            mode: settings.mode,
            max_size: settings.dir_options.size_limit(),
            shared_with_group: settings.dir_options.is_shared_with_group(),
            read_only: settings.read_only.iter().map(|folder| absolute(folder)).collect(),
            key_ids: settings.keyring.iter().flat_map(Keyring::ids).collect(),
        }
    }

    /// The mode as `JITKIT_CACHE` spells it.
    pub fn mode_name(&self) -> &'static str {
        mode_name(self.mode)
    }

    /// The sharing as `JITKIT_CACHE_SHARING` spells it.
    pub fn sharing_name(&self) -> &'static str {
        sharing_name(self.shared_with_group)
    }
}

fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Off => "off",
        Mode::ReadOnly => "read-only",
        Mode::Verify => "verify",
        _ => "on",
    }
}

fn sharing_name(shared_with_group: bool) -> &'static str {
    if shared_with_group { "group" } else { "user" }
}

fn serialize_mode<S: Serializer>(mode: &Mode, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(mode_name(*mode))
}

fn serialize_sharing<S: Serializer>(shared_with_group: &bool, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(sharing_name(*shared_with_group))
}

impl RemoteStatus {
    fn of(remote: &Remote) -> Self {
        let endpoint = remote.endpoint();
        Self {
            // An endpoint displays without its secrets.
            url: endpoint.to_string(),
            read_only: endpoint.is_read_only(),
            timeout: endpoint.timeout(),
            answer: remote.ping(),
        }
    }
}

impl Serialize for RemoteStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let answer = self.answer.as_ref();
        let mut fields = serializer.serialize_struct("RemoteStatus", 5)?;
        fields.serialize_field("url", &self.url)?;
        fields.serialize_field("read_only", &self.read_only)?;
        fields.serialize_field("timeout_seconds", &self.timeout.as_secs_f64())?;
        fields.serialize_field("answer_seconds", &answer.ok().map(Duration::as_secs_f64))?;
        fields.serialize_field("error", &answer.err().map(ToString::to_string))?;
        fields.end()
    }
}
