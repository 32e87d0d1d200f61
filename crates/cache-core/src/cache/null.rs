//! The cache of a function that asked for none.

use std::marker::PhantomData;
use std::path::PathBuf;

use crate::{Cache, Inputs, Miss, Overload, Pending, Saved, Search, Store, Unit};

/// A [`Cache`] that never hits and keeps nothing.
#[derive(Debug)]
pub struct NullCache<A>(PhantomData<fn() -> A>);

impl<A> NullCache<A> {
    /// The cache.
    pub const fn new() -> Self {
        Self(PhantomData)
    }
}

impl<A> Default for NullCache<A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<A> Cache for NullCache<A> {
    type Artifact = A;

    fn cache_path(&self) -> Option<PathBuf> {
        None
    }

    fn load_overload(&self, _: &Inputs) -> Result<Overload<A>, Miss> {
        Err(Miss::Disabled)
    }

    fn save_overload(&self, _: &Inputs, _: &Overload<A>) -> Saved {
        Saved::Skipped
    }

    fn load_or_lock(&self, inputs: &Inputs) -> Result<Overload<A>, Pending> {
        let (store, unit) = (Store::builder().build(), Unit::new("", "", ""));
        Err(Search::new(&store, &unit, inputs).skip(Miss::Disabled))
    }

    fn save_pending(&self, _: Pending, _: &Overload<A>) -> Saved {
        Saved::Skipped
    }

    fn enable(&self) {}

    fn disable(&self) {}

    fn flush(&self) {}
}
