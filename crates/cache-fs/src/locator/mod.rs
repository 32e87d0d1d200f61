//! The standard locators, in the order that a [`Chain`] tries them.

mod chain;
mod stamp;

use std::env;
use std::path::PathBuf;

pub use chain::{Chain, Located};
use directories::BaseDirs;
use jitkit_cache_core::{Error, Fingerprint, Locator, Root, Source};

/// A folder that the user named. It applies to every source.
#[derive(Clone, Debug)]
pub struct UserProvided(PathBuf);

/// The folder of the source file. It scatters roots, each with a size limit of its own, so a
/// compiler has to opt in.
#[derive(Clone, Copy, Debug, Default)]
pub struct InTree;

/// The user's cache folder, such as `~/.cache`, for all but text without a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct UserWide;

/// The user's cache folder, for text without a file: a prompt's, or a notebook cell's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interactive;

/// A private folder among the temporary files, for a user whose home is missing or cannot be
/// written to, as in many containers. It applies to every source, but only on Unix.
#[derive(Clone, Copy, Debug, Default)]
pub struct Temporary;

impl UserProvided {
    /// The locator for `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }
}

impl Locator for UserProvided {
    fn root(&self, _: &Source) -> Option<Root> {
        Some(Root::new(&self.0))
    }

    fn stamp(&self, source: &Source) -> Result<Fingerprint, Error> {
        stamp::stamp(source)
    }
}

impl Locator for InTree {
    fn root(&self, source: &Source) -> Option<Root> {
        match source {
            Source::File { path, .. } if path.is_file() => {
                std::path::absolute(path).ok()?.parent().map(Root::new)
            }
            _ => None,
        }
    }

    fn stamp(&self, source: &Source) -> Result<Fingerprint, Error> {
        stamp::stamp(source)
    }
}

impl Locator for UserWide {
    fn root(&self, source: &Source) -> Option<Root> {
        user_wide_root().filter(|_| !matches!(source, Source::Text { .. }))
    }

    fn stamp(&self, source: &Source) -> Result<Fingerprint, Error> {
        stamp::stamp(source)
    }
}

impl Locator for Interactive {
    fn root(&self, source: &Source) -> Option<Root> {
        user_wide_root().filter(|_| matches!(source, Source::Text { .. }))
    }

    fn stamp(&self, source: &Source) -> Result<Fingerprint, Error> {
        stamp::stamp(source)
    }
}

impl Locator for Temporary {
    #[cfg(unix)]
    fn root(&self, _: &Source) -> Option<Root> {
        let name = format!("jitkit-{}", rustix::process::geteuid().as_raw());
        Some(Root::private(env::temp_dir().join(name)))
    }

    #[cfg(not(unix))]
    fn root(&self, _: &Source) -> Option<Root> {
        None
    }

    fn stamp(&self, source: &Source) -> Result<Fingerprint, Error> {
        stamp::stamp(source)
    }
}

fn user_wide_root() -> Option<Root> {
    // `BaseDirs` gives nothing at all to a user with no home.
    let named =
        || env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    BaseDirs::new().map(|folders| folders.cache_dir().into()).or_else(named).map(Root::private)
}
