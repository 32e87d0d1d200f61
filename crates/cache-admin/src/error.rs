//! Why an operation stopped.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use bytesize::ByteSize;
use jitkit_cache::{KeyId, SettingsError, Unit};

/// The most units that a message offers to choose from.
const MAX_CANDIDATES: usize = 8;

/// Why an operation stopped. Damage that an operation only finds is part of its result instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is wrong.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The cache's folder cannot be used, or is not trusted.
    #[error(transparent)]
    Cache(#[from] jitkit_cache::Error),
    /// The settings name no folder, and the user has no cache folder.
    #[error("this user has no cache folder; name one in JITKIT_CACHE_DIR")]
    NoRoot,
    /// The settings have no key to sign or check a bundle with.
    #[error(
        "a bundle needs a key: name your team's in JITKIT_CACHE_KEY_FILE, or make one with \
         `jitkit cache keygen FILE --public PUBLIC_FILE`"
    )]
    NoKey,
    /// Something is to be signed, and the settings have only public keys.
    #[error("a public key cannot sign; name the secret key in JITKIT_CACHE_KEY_FILE")]
    PublicKeyOnly,
    /// There is nothing to push, as when the folder's name is mistyped.
    #[error("{root} holds no cache")]
    NoCache {
        /// The root of first choice.
        root: PathBuf,
    },
    /// The settings name no remote.
    #[error("there is no remote; name one in JITKIT_CACHE_REMOTE")]
    NoRemote,
    /// The settings forbid writes to the remote.
    #[error("the remote is set to be read-only, by JITKIT_CACHE_REMOTE_READ_ONLY or JITKIT_CACHE")]
    RemoteIsReadOnly,
    /// No unit fits the name.
    #[error("no unit has \"{name}\" in its name; `jitkit cache list` shows the names")]
    NoUnit {
        /// What was asked for.
        name: String,
    },
    /// Several units fit the name.
    #[error(
        "\"{name}\" fits several units; give more of the name, or an id: {}",
        candidates(units)
    )]
    SeveralUnits {
        /// What was asked for.
        name: String,
        /// All that fit.
        units: Vec<Unit>,
    },
    /// Writing a bundle failed.
    #[error("cannot write the bundle: {0}")]
    Export(io::Error),
    /// A bundle could not be read, or one of its records could not be written.
    #[error("cannot import {path}: {cause}")]
    Import {
        /// The bundle.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A bundle is refused.
    #[error("cannot import {path}: {cause}")]
    BundleRefused {
        /// The bundle.
        path: PathBuf,
        /// What is wrong with it.
        cause: BundleError,
    },
    /// A file or a link is where a new key would go.
    #[error("{path} already exists; name another file")]
    KeyFileExists {
        /// The key file.
        path: PathBuf,
    },
    /// A key could not be made.
    #[error("cannot make {path}: {cause}")]
    Keygen {
        /// The key file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

fn candidates(units: &[Unit]) -> String {
    let name = |unit: &Unit| format!("{unit} ({}, id {})", unit.compiler(), unit.id());
    let mut names: Vec<_> = units.iter().take(MAX_CANDIDATES).map(name).collect();
    if units.len() > MAX_CANDIDATES {
        names.push(format!("and {} more", units.len() - MAX_CANDIDATES));
    }
    names.join(", ")
}

/// Why a bundle is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BundleError {
    /// The file does not start as a bundle does.
    #[error("it is not a bundle; `jitkit cache export` makes one")]
    NotABundle,
    /// It has this version of the format.
    #[error("it is a bundle of version {0}, which this release cannot read; upgrade jitkit")]
    OtherVersion(u16),
    /// It was signed by this key, which the settings do not accept.
    #[error("it was signed by the key {0}, which is not in JITKIT_CACHE_KEY_FILE")]
    ForeignKey(KeyId),
    /// Its end is missing.
    #[error("it is cut off; copy or export it again")]
    CutOff,
    /// The chunk that starts at this byte does not match its signature.
    #[error("it is damaged or was altered, in the chunk at byte {0}; copy or export it again")]
    Altered(u64),
    /// Bytes follow its last chunk.
    #[error("something was added after its end; copy or export it again")]
    Extended,
    /// What was signed is no sequence of records.
    #[error("it is signed, but its content is malformed; export it again")]
    Malformed,
    /// One of its records was damaged before it was signed.
    #[error("its record {record} is damaged: {reason}; export it again")]
    DamagedRecord {
        /// The record's address, as `UNIT/KEY`.
        record: String,
        /// The check that it fails.
        reason: String,
    },
    /// It expands to more than this many bytes.
    #[error("it expands to more than {}; raise the import's limit", ByteSize(*.0))]
    TooLarge(u64),
}

/// A refusal travels through the decompressor inside an `io::Error`.
impl From<BundleError> for io::Error {
    fn from(refusal: BundleError) -> Self {
        Self::new(ErrorKind::InvalidData, refusal)
    }
}
