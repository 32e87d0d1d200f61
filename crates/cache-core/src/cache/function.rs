//! The cache of one function in a store.

use std::borrow::Cow;
use std::path::PathBuf;

use crate::driver::{Reporter, Request};
use crate::{
    Address, Cache, CacheImpl, CompileGuard, Error, Fingerprint, Inputs, Locator, Miss, Origin,
    Overload, Saved, Source, Store, Unit,
};

/// The [`Cache`] of one unit in a [`Store`]. It does no I/O until it is asked for an overload, so
/// it can be made afresh for each one.
#[derive(Clone, Debug)]
pub struct FunctionCache<I> {
    store: Store,
    unit: Unit,
    cache_impl: I,
    location: Option<(PathBuf, u32)>,
    /// The source's stamp and disambiguator, or why it has none.
    source: Option<Result<(Fingerprint, String), Error>>,
    quiet: bool,
}

impl<I: CacheImpl> FunctionCache<I> {
    /// The cache of `unit`, whose artifacts `cache_impl` reduces and rebuilds.
    pub fn new(store: Store, unit: Unit, cache_impl: I) -> Self {
        Self { store, unit, cache_impl, location: None, source: None, quiet: false }
    }

    /// Says where the function is defined, for warnings. It is no part of any key.
    #[must_use]
    pub fn defined_at(self, file: impl Into<PathBuf>, line: u32) -> Self {
        Self { location: Some((file.into(), line)), ..self }
    }

    /// Adds `source_stamp` and `disambiguator` to every overload's inputs, for a compiler that cannot
    /// fingerprint its code. A source that cannot be stamped makes the function uncachable.
    #[must_use]
    pub fn with_source(mut self, locator: &dyn Locator, source: &Source) -> Self {
        match source {
            Source::File { path, line, .. } | Source::Frozen { path, line } => {
                self.location = Some((path.clone(), *line));
            }
            Source::Text { .. } => {}
            Source::Unnamed => return self,
        }
        self.source = Some(locator.stamp(source).map(|it| (it, locator.disambiguator(source))));
        self
    }

    /// Reports an uncachable overload without a warning, for a function whose author did not ask
    /// for caching.
    #[must_use]
    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    /// The unit.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    fn reporter<'a>(&'a self, inputs: Option<&'a Inputs>) -> Reporter<'a> {
        let signature = inputs.and_then(Inputs::signature_text);
        Reporter { store: &self.store, unit: &self.unit, signature }
    }

    /// The request for an overload, or the reason why it cannot be served.
    fn request<'a>(&'a self, inputs: &'a Inputs) -> Result<Request<'a, I>, Miss> {
        if !self.store.is_enabled(&self.unit) {
            return Err(Miss::Disabled);
        }
        let all_inputs = match &self.source {
            None => Cow::Borrowed(inputs),
            Some(Ok((stamp, disambiguator))) => Cow::Owned(
                inputs.clone().with("source_stamp", *stamp).with("disambiguator", disambiguator),
            ),
            Some(Err(error)) => return Err(Miss::Unresolved(error.to_string())),
        };
        Ok(Request::new(self.reporter(Some(inputs)), all_inputs, &self.cache_impl))
    }
}

impl<I: CacheImpl> Cache for FunctionCache<I> {
    type Artifact = I::Artifact;

    fn cache_path(&self) -> Option<PathBuf> {
        self.store.path(&self.unit)
    }

    fn load_overload(&self, inputs: &Inputs) -> Result<Overload<I::Artifact>, Miss> {
        self.request(inputs).map_err(|miss| self.reporter(Some(inputs)).miss(miss))?.load()
    }

    fn load_or_lock(&self, inputs: &Inputs) -> Result<Overload<I::Artifact>, CompileGuard> {
        match self.request(inputs) {
            Ok(request) => request.load_or_lock(),
            Err(miss) => Err(CompileGuard::new(self.reporter(Some(inputs)).miss(miss), None)),
        }
    }

    fn save_overload(&self, inputs: &Inputs, overload: &Overload<I::Artifact>) -> Saved {
        let saved = match self.request(inputs) {
            Ok(request) => request.save(overload),
            Err(Miss::Unresolved(reason)) => Saved::Uncachable(reason),
            Err(_) => Saved::Skipped,
        };
        let report = self.reporter(Some(inputs));
        match (&saved, &overload.origin) {
            (Saved::Uncachable(reason), _) => {
                report.uncachable(reason, self.location.clone(), self.quiet)
            }
            (_, Origin::Compiled(miss)) => report.compiled(miss, overload.compile_time),
            _ => {}
        }
        saved
    }

    fn enable(&self) {
        self.store.set_enabled(&self.unit, true);
    }

    fn disable(&self) {
        self.store.set_enabled(&self.unit, false);
    }

    fn flush(&self) {
        let Some(local) = self.store.local() else { return };
        let unit = self.unit.id();
        let flushed = local.backend.list(unit, usize::MAX).and_then(|keys| {
            keys.into_iter().try_for_each(|key| local.backend.remove(Address { unit, key }))
        });
        if let Err(error) = flushed {
            self.reporter(None).failed("flush", &error);
        }
    }
}
