//! Why a subcommand stopped, and the exit status that goes with it.

use std::io;
use std::path::PathBuf;

use jitkit_cache_admin::{self as admin, BundleError};

use crate::outcome::Status;
use crate::quantity::size;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("{}", with_flags(.0))]
    Admin(#[from] admin::Error),
    #[error("cannot write {0}: {1}")]
    Unwritable(PathBuf, io::Error),
    #[error("{0} {1}; name another file")]
    InTheWay(PathBuf, &'static str),
}

/// The library's message, or one that names the flag to use.
fn with_flags(error: &admin::Error) -> String {
    match error {
        admin::Error::NoRoot => {
            "this user has no cache folder; name one with --dir or JITKIT_CACHE_DIR".into()
        }
        admin::Error::BundleRefused { path, cause: BundleError::TooLarge(limit) } => format!(
            "cannot import {}: it expands to more than {}; --limit raises that",
            path.display(),
            size(*limit)
        ),
        other => other.to_string(),
    }
}

impl Error {
    pub(super) fn status(&self) -> Status {
        use admin::Error::{
            Import, KeyFileExists, Keygen, NoKey, NoRemote, NoRoot, NoUnit, PublicKeyOnly,
            RemoteIsReadOnly, Settings, SeveralUnits,
        };
        match self {
            Self::Admin(Import { cause, .. } | Keygen { cause, .. })
            | Self::Unwritable(_, cause) => cause.into(),
            Self::Admin(
                Settings(_)
                | NoRoot
                | NoKey
                | NoRemote
                | PublicKeyOnly
                | RemoteIsReadOnly
                | NoUnit { .. }
                | SeveralUnits { .. }
                | KeyFileExists { .. },
            )
            | Self::InTheWay(..) => Status::WrongUse,
            Self::Admin(_) => Status::Problem,
        }
    }
}
