//! Why a subcommand stopped, and the exit status that goes with it.

use std::io;
use std::path::{Path, PathBuf};

use jitkit_cache::SettingsError;

use crate::outcome::Status;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Cache(#[from] jitkit_cache::Error),
    #[error("cannot {verb} {path}: {cause}")]
    File { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("this user has no cache folder; name one with --dir or JITKIT_CACHE_DIR")]
    NoRoot,
    #[error(
        "a bundle needs a signing key: make one with `jitkit cache keygen FILE`, and name it in \
         JITKIT_CACHE_KEY_FILE on every machine"
    )]
    NoKey,
    #[error("no unit has \"{0}\" in its name; `jitkit cache list` shows the names")]
    NoUnit(String),
    #[error("\"{0}\" fits several units; give more of the name, or an id: {1}")]
    SeveralUnits(String, String),
    #[error("{0} {1}; name another file")]
    InTheWay(PathBuf, &'static str),
}

impl Error {
    /// For `map_err`: "cannot `verb` `path`".
    pub(super) fn file(verb: &'static str, path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::File { verb, path: path.into(), cause }
    }

    pub(super) fn status(&self) -> Status {
        match self {
            Self::Cache(_) => Status::Problem,
            Self::File { cause, .. } => cause.into(),
            Self::Settings(_)
            | Self::NoRoot
            | Self::NoKey
            | Self::NoUnit(_)
            | Self::SeveralUnits(..)
            | Self::InTheWay(..) => Status::WrongUse,
        }
    }
}
