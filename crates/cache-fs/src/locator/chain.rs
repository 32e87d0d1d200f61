//! Trying locators in turn.

use std::path::PathBuf;
use std::sync::Arc;

use jitkit_cache_core::{Error, ErrorKind, Locator, Root, Source};

use super::{InTree, Interactive, Temporary, UserProvided, UserWide};
use crate::{DirBackend, DirOptions};

/// Locators in order of preference. The first that applies and proves writable wins.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Chain(Vec<Arc<dyn Locator>>);

/// What a [`Chain`] found for a source.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Located {
    /// The locator to stamp the source with: the first that applies. It must not depend on which
    /// root is writable, or a cache that was filled and then made read-only would be asked for
    /// other keys.
    pub locator: Option<Arc<dyn Locator>>,
    /// The winner's cache, unless nothing is writable.
    pub writable: Option<DirBackend>,
    /// The caches that were passed over because they are not writable. They are still to be read.
    pub read_only: Vec<DirBackend>,
    /// The roots that were passed over because others could have written to them.
    pub untrusted: Vec<Root>,
    /// Why other roots were passed over, as far as the user should hear of it.
    pub problems: Vec<Error>,
}

impl Chain {
    /// A chain with no locators.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a locator, to be tried after the others.
    pub fn then(mut self, locator: impl Locator + 'static) -> Self {
        self.0.push(Arc::new(locator));
        self
    }

    /// Adds the standard locators: [`UserProvided`] if there is such a folder, [`InTree`] if it is
    /// asked for, [`UserWide`], [`Interactive`] and [`Temporary`].
    pub fn then_standard(mut self, user_provided: Option<PathBuf>, in_tree: bool) -> Self {
        if let Some(folder) = user_provided {
            self = self.then(UserProvided::new(folder));
        }
        if in_tree {
            self = self.then(InTree);
        }
        self.then(UserWide).then(Interactive).then(Temporary)
    }

    /// Each locator's root for `source`. Sources that agree in this are located alike.
    pub fn roots(&self, source: &Source) -> Vec<Option<Root>> {
        self.0.iter().map(|locator| locator.root(source)).collect()
    }

    /// The roots that [`locate`](Self::locate) would try, up to the one that would win. Nothing is
    /// made or changed.
    pub fn roots_in_use(&self, source: &Source, options: DirOptions) -> Vec<Root> {
        let mut roots = Vec::from_iter(self.roots(source).into_iter().flatten());
        let winner = roots.iter().position(|root| DirBackend::could_open(root, options));
        roots.truncate(winner.map_or(usize::MAX, |index| index + 1));
        roots
    }

    /// Opens the caches for `source`.
    pub fn locate(&self, source: &Source, options: DirOptions) -> Located {
        let mut located = Located::default();
        for locator in &self.0 {
            let Some(root) = locator.root(source) else { continue };
            located.locator.get_or_insert_with(|| locator.clone());
            match DirBackend::open(&root, options) {
                Ok(backend) => {
                    located.writable = Some(backend);
                    break;
                }
                Err(error) if error.kind() == ErrorKind::Untrusted => {
                    located.untrusted.push(root);
                    located.problems.push(error);
                }
                Err(error) => located.pass_over(&root, options, error),
            }
        }
        located
    }
}

impl Located {
    /// Notes a trusted root that cannot be written to, because of `error`.
    fn pass_over(&mut self, root: &Root, options: DirOptions, error: Error) {
        let is_denied = error.kind() == ErrorKind::Denied;
        let with_remedy = |error: Error| {
            let remedy = "name a folder that can be written to in JITKIT_CACHE_DIR";
            Error::new(error.kind(), format_args!("{error}; {remedy}"))
        };
        match DirBackend::open_read_only(root, options) {
            // A cache that was filled and then frozen is no problem. A full disk is one.
            Ok(Some(frozen)) => {
                let problem =
                    if is_denied { frozen.check_group_is_admitted().err() } else { Some(error) };
                self.problems.extend(problem);
                self.read_only.push(frozen);
            }
            // An unwritable home folder needs no warning either, since the user did not choose it
            // for the cache.
            Ok(None) if is_denied && root.is_private() => {}
            Ok(None) | Err(_) => self.problems.push(with_remedy(error)),
        }
    }
}
