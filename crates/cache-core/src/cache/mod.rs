//! The cache of one unit, for a compiler that can pass its compile as a closure. It is a thin layer
//! on [`Search`](crate::Search).

mod cache_impl;
mod function;
mod null;

use std::path::PathBuf;

pub use cache_impl::{CacheImpl, RawBytes};
pub use function::FunctionCache;
pub use null::NullCache;

use crate::{Dependencies, Inputs, Miss, Origin, Overload, Pending, Saved};

/// The cache of one unit's overloads. It hides whether there is a cache at all.
///
/// Most callers need only [`get_or_compile`](Self::get_or_compile). No method fails because of the
/// cache: trouble is reported as an [`Event`](crate::Event), and counts as a miss.
pub trait Cache {
    /// What the compiler produces.
    type Artifact;

    /// The folder of this unit's entries, if they are files. It may not exist yet.
    fn cache_path(&self) -> Option<PathBuf>;

    /// Loads an overload, or says why not. It takes no lock.
    fn load_overload(&self, inputs: &Inputs) -> Result<Overload<Self::Artifact>, Miss>;

    /// Stores an overload, unless it is uncachable. It needs no lookup before it.
    fn save_overload(&self, inputs: &Inputs, overload: &Overload<Self::Artifact>) -> Saved;

    /// Loads an overload, first waiting for anyone who is compiling it. Failing that, it returns
    /// the pending compile, which makes others wait.
    fn load_or_lock(&self, inputs: &Inputs) -> Result<Overload<Self::Artifact>, Pending>;

    /// Stores the result of a pending compile, unless it is uncachable.
    fn save_pending(&self, pending: Pending, overload: &Overload<Self::Artifact>) -> Saved;

    /// Undoes [`disable`](Self::disable).
    fn enable(&self);

    /// Stops loading and saving this unit's overloads. Their entries stay.
    fn disable(&self);

    /// Removes this unit's entries from the writable local layer. Shared layers are left alone.
    fn flush(&self);

    /// Loads an overload, or else compiles and saves it, once among all who ask at the same time.
    ///
    /// `compile` records what it depends on beyond `inputs`. Its errors are the only ones returned.
    fn get_or_compile<E>(
        &self,
        inputs: &Inputs,
        compile: impl FnOnce(&mut Dependencies) -> Result<Self::Artifact, E>,
    ) -> Result<Overload<Self::Artifact>, E>
    where
        Self: Sized,
    {
        let pending = match self.load_or_lock(inputs) {
            Ok(loaded) => return Ok(loaded),
            Err(pending) => pending,
        };
        let mut dependencies = Dependencies::new();
        let artifact = compile(&mut dependencies)?;
        let mut overload = pending.overload(artifact, dependencies);
        if let Saved::Uncachable(reason) = self.save_pending(pending, &overload) {
            overload.origin = Origin::Uncachable(reason);
        }
        Ok(overload)
    }
}

impl<C: Cache + ?Sized> Cache for Box<C> {
    type Artifact = C::Artifact;

    fn cache_path(&self) -> Option<PathBuf> {
        (**self).cache_path()
    }

    fn load_overload(&self, inputs: &Inputs) -> Result<Overload<Self::Artifact>, Miss> {
        (**self).load_overload(inputs)
    }

    fn save_overload(&self, inputs: &Inputs, overload: &Overload<Self::Artifact>) -> Saved {
        (**self).save_overload(inputs, overload)
    }

    fn load_or_lock(&self, inputs: &Inputs) -> Result<Overload<Self::Artifact>, Pending> {
        (**self).load_or_lock(inputs)
    }

    fn save_pending(&self, pending: Pending, overload: &Overload<Self::Artifact>) -> Saved {
        (**self).save_pending(pending, overload)
    }

    fn enable(&self) {
        (**self).enable();
    }

    fn disable(&self) {
        (**self).disable();
    }

    fn flush(&self) {
        (**self).flush();
    }
}
