//! One compilation of a unit, and what became of it.

use std::time::Duration;

use crate::{Dependencies, Error, Miss};

/// A compiled or loaded artifact, with what it depends on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overload<A> {
    /// The compiler's output.
    pub artifact: A,
    /// What it was built from. A caller that builds it into its own code
    /// [inherits](Dependencies::inherit) these.
    pub dependencies: Dependencies,
    /// How long the compile took, whenever it ran.
    pub compile_time: Duration,
    /// How it got here.
    pub origin: Origin,
}

impl<A> Overload<A> {
    /// A fresh artifact with no dependencies, for [`Cache::save_overload`](crate::Cache::save_overload).
    pub fn new(artifact: A) -> Self {
        Self {
            artifact,
            dependencies: Dependencies::new(),
            compile_time: Duration::ZERO,
            origin: Origin::Compiled(Miss::FirstTime),
        }
    }
}

/// Where an [`Overload`] came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// From the cache.
    Loaded,
    /// From the compiler, after this miss.
    Compiled(Miss),
    /// From the compiler, as it will every time, for this reason.
    Uncachable(String),
}

/// What became of a compile's result. It has been reported already.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Saved {
    /// The local layer has the entry, or it is on its way to the remote.
    Stored,
    /// The overload is uncachable, for this reason.
    Uncachable(String),
    /// The cache is off, or has no writable layer.
    Skipped,
    /// No layer took the entry.
    Failed(Error),
}

impl Saved {
    /// The origin of the artifact that was compiled after `miss`, and then saved with this result.
    pub fn into_origin(self, miss: Miss) -> Origin {
        match self {
            Self::Uncachable(reason) => Origin::Uncachable(reason),
            Self::Stored | Self::Skipped | Self::Failed(_) => Origin::Compiled(miss),
        }
    }
}
