//! What the cache holds, how it is set up, and what it has saved.

use std::path::{self, Path, PathBuf};
use std::time::Duration;

use jitkit_cache::inspect::{Content, Fault};
use jitkit_cache::remote::Remote;
use jitkit_cache::{DirBackend, InForce, KeyId, Keyring, Mode, Root};
use jitkit_cache_fs::Maintenance;
use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};

use crate::admin::{Admin, Intent};
use crate::error::Error;
use crate::progress::{Reporter, Step};
use crate::serialize;
use crate::walk::{self, Depth};

/// The result of [`Admin::status`]. It holds no password and no key.
///
/// The counts are summed over the roots, and over all programs that write to them. One that is still
/// running may not have added its latest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The root of first choice, as an absolute path.
    #[serde(serialize_with = "serialize::path")]
    pub root: PathBuf,
    /// Whether a cache has been made there.
    pub exists: bool,
    /// Each root, that one first.
    pub roots: Vec<RootStatus>,
    /// What they hold.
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
    /// The requests to the remote that failed, or were not made since it had failed.
    pub remote_errors: u64,
    /// The entries that wait to be uploaded to the remote that the settings name.
    pub unsent: u64,
    /// How long the hits had taken to compile.
    #[serde(rename = "saved_seconds", serialize_with = "serialize::seconds")]
    pub time_saved: Duration,
    /// How the cache is set up.
    pub settings: SettingsSummary,
    /// The remote, if the settings name one.
    pub remote: Option<RemoteStatus>,
}

/// One of the roots that a program would use.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RootStatus {
    /// The folder, as an absolute path.
    #[serde(serialize_with = "serialize::path")]
    pub root: PathBuf,
    /// Whether a cache has been made there.
    pub exists: bool,
    /// Whether this user's programs would save to it.
    pub writable: bool,
    /// The lengths of its records.
    pub bytes: u64,
    /// Its size limit, in bytes. A remote's folder may have none.
    pub max_size: Option<u64>,
    /// Why it cannot be looked into, if it cannot.
    pub error: Option<String>,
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
    /// The key that signs, unless there is none but public ones.
    #[serde(serialize_with = "serialize::optional_text")]
    pub signer: Option<KeyId>,
    /// The keys that are accepted.
    #[serde(serialize_with = "serialize::texts")]
    pub key_ids: Vec<KeyId>,
}

/// A remote, and how it answered a read and a write.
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
    /// Whether it took a write. That is not tried if it is read-only, or has not answered.
    pub write: Option<Result<(), jitkit_cache::Error>>,
}

impl Admin {
    /// Counts the records, reads the counts of hits and misses, and tries a read and a write on the
    /// remote. A root or a remote that fails is part of the result.
    pub fn status(&self) -> Status {
        let mut status = Status {
            root: absolute(self.root()),
            exists: false,
            roots: Vec::new(),
            contents: Contents::default(),
            hits: 0,
            remote_hits: 0,
            misses: 0,
            uncachable: 0,
            remote_errors: 0,
            unsent: 0,
            time_saved: Duration::ZERO,
            settings: SettingsSummary::of(&self.settings),
            remote: self.settings.remote.as_ref().map(RemoteStatus::of),
        };
        for root in &self.roots {
            let before = status.contents.bytes;
            let limit = self.add_root(root, &mut status);
            let max_size = limit.as_ref().ok().copied().flatten().unwrap_or(self.size_limit());
            status.roots.push(RootStatus {
                root: absolute(root.path()),
                exists: !matches!(limit, Ok(None)),
                writable: DirBackend::could_open(root, self.settings.dir_options),
                bytes: status.contents.bytes - before,
                max_size: (max_size != u64::MAX).then_some(max_size),
                error: limit.err().map(|error| error.to_string()),
            });
        }
        Status { exists: status.roots[0].exists, ..status }
    }

    /// Adds the counts of the cache in `root`, if there is one, and returns its size limit.
    fn add_root(&self, root: &Root, status: &mut Status) -> Result<Option<u64>, Error> {
        let Some(cache) = self.open(root, Intent::Maintain)? else { return Ok(None) };
        let usage = cache.usage()?;
        for (sum, count) in [
            (&mut status.hits, usage.hits),
            (&mut status.remote_hits, usage.remote_hits),
            (&mut status.misses, usage.misses),
            (&mut status.uncachable, usage.uncachable),
            (&mut status.remote_errors, usage.remote_errors),
        ] {
            *sum = sum.saturating_add(count);
        }
        status.time_saved += Duration::from_micros(usage.saved_micros);
        if let Some(remote) = &self.settings.remote {
            status.unsent += cache.outbox(&remote.endpoint().id()).marked().count() as u64;
        }
        status.contents.add(&cache, &self.progress)?;
        Ok(Some(cache.size_limit()?))
    }
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}

impl Contents {
    fn add(&mut self, cache: &Maintenance, progress: &Reporter) -> Result<(), Error> {
        walk::each_record(cache, progress, Step::Counting, |address, listed| {
            let Some(opened) = walk::open(cache, address, Depth::Metadata) else { return Ok(()) };
            self.bytes += listed.len;
            match opened.map(|opened| opened.description) {
                Ok(description) if walk::is_uncachable_note(&description) => {}
                Ok(description) => match description.content {
                    Content::Entry { .. } => self.entries += 1,
                    Content::Manifest { .. } => self.manifests += 1,
                },
                Err(Fault::OtherFormat(_)) => self.other_format += 1,
                Err(Fault::Damaged(_) | Fault::Io(_)) => self.unreadable += 1,
            }
            Ok(())
        })
    }
}

impl SettingsSummary {
    fn of(settings: &InForce) -> Self {
        Self {
            mode: settings.mode,
            max_size: settings.dir_options.size_limit(),
            shared_with_group: settings.dir_options.is_shared_with_group(),
            read_only: settings.read_only.iter().map(|folder| absolute(folder)).collect(),
            signer: settings.keyring.as_ref().and_then(Keyring::signer),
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
        let (endpoint, answer) = (remote.endpoint(), remote.ping());
        Self {
            // An endpoint displays without its secrets.
            url: endpoint.to_string(),
            read_only: endpoint.is_read_only(),
            timeout: endpoint.timeout(),
            write: (answer.is_ok() && !endpoint.is_read_only()).then(|| remote.try_write()),
            answer,
        }
    }

    /// What went wrong, if anything did.
    pub fn error(&self) -> Option<&jitkit_cache::Error> {
        self.answer.as_ref().err().or(self.write.as_ref().and_then(|write| write.as_ref().err()))
    }
}

impl Serialize for RemoteStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let answer = self.answer.as_ref();
        let mut fields = serializer.serialize_struct("RemoteStatus", 6)?;
        fields.serialize_field("url", &self.url)?;
        fields.serialize_field("read_only", &self.read_only)?;
        fields.serialize_field("timeout_seconds", &self.timeout.as_secs_f64())?;
        fields.serialize_field("answer_seconds", &answer.ok().map(Duration::as_secs_f64))?;
        fields.serialize_field("takes_writes", &self.write.as_ref().map(Result::is_ok))?;
        fields.serialize_field("error", &self.error().map(ToString::to_string))?;
        fields.end()
    }
}
