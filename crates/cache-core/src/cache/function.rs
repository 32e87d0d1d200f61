//! The cache of one function in a store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::lookup::Purpose;
use crate::{
    Cache, CacheImpl, Error, Fingerprint, Inputs, Locator, Lookup, Miss, Origin, Overload, Pending,
    Saved, Search, Source, Step, Store, Unit,
};

/// The [`Cache`] of one unit in a [`Store`]. It does no I/O until it is asked for an overload, so
/// it can be made afresh for each one.
#[derive(Clone, Debug)]
pub struct FunctionCache<I> {
    store: Store,
    unit: Unit,
    cache_impl: I,
    location: Option<(Arc<Path>, u32)>,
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
        Self { location: Some((file.into().into(), line)), ..self }
    }

    /// Adds `source_stamp` and `disambiguator` to every overload's inputs, for a compiler that cannot
    /// fingerprint its code. A source that cannot be stamped makes the function uncachable.
    #[must_use]
    pub fn with_source(mut self, locator: &dyn Locator, source: &Source) -> Self {
        match source {
            Source::File { path, line, .. } | Source::Frozen { path, line } => {
                self.location = Some((path.as_path().into(), *line));
            }
            Source::Text { .. } => {}
            Source::Unnamed => return self,
        }
        self.source =
            Some(locator.stamp(source).map(|stamp| (stamp, locator.disambiguator(source))));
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

    fn search(&self, inputs: &Inputs) -> Search {
        let mut inputs = inputs.clone();
        if let Some(Ok((stamp, disambiguator))) = &self.source {
            inputs = inputs.with("source_stamp", *stamp).with("disambiguator", disambiguator);
        }
        let search = Search::new(&self.store, &self.unit, &inputs)
            .quiet(self.quiet)
            .maps_file(self.cache_impl.maps_file())
            .reproducible(self.cache_impl.is_reproducible());
        match &self.location {
            Some((file, line)) => search.defined_at(file.clone(), *line),
            None => search,
        }
    }

    /// Why the source has no stamp, if it has none.
    fn unstamped(&self) -> Option<String> {
        self.source.as_ref()?.as_ref().err().map(Error::to_string)
    }

    fn load(&self, inputs: &Inputs, purpose: Purpose) -> Result<Overload<I::Artifact>, Pending> {
        let mut search = self.search(inputs).purpose(purpose);
        if let Some(why) = self.unstamped() {
            return Err(search.give_up(Miss::Unresolved(why)));
        }
        loop {
            search = match search.step() {
                Step::Busy(search) => search,
                Step::Ask(mut question) => {
                    let found = self.cache_impl.resolve(question.dependency());
                    if !found.as_ref().is_ok_and(|now| *now == question.recorded()) {
                        let description = self.cache_impl.describe(question.dependency());
                        question = question.described(description);
                    }
                    question.answer(found)
                }
                Step::Done(Lookup::Miss(pending)) => return Err(pending),
                Step::Done(Lookup::Hit(payload, entry)) => match self.cache_impl.rebuild(payload) {
                    Ok(artifact) => return Ok(entry.accept(artifact)),
                    Err(cause) => entry.reject(cause.to_string()),
                },
            }
        }
    }

    /// The bytes to save, or why the overload is uncachable.
    fn payload(&self, overload: &Overload<I::Artifact>, wanted: bool) -> Result<Vec<u8>, String> {
        let Overload { artifact, dependencies, .. } = overload;
        if let Some(reason) = self.unstamped().or(dependencies.refusal().map(String::from)) {
            return Err(reason);
        }
        self.cache_impl.check_cachable(artifact)?;
        // Try one dependency now: a compiler that records them but cannot resolve them would never
        // hit.
        if let Some((lookup, _)) = dependencies.iter().next()
            && let Err(cause) = self.cache_impl.resolve(lookup)
        {
            return Err(format!("{lookup} cannot be looked up again: {cause}"));
        }
        match wanted {
            true => self.cache_impl.reduce(artifact).map_err(|cause| cause.to_string()),
            false => Ok(Vec::new()),
        }
    }
}

impl<I: CacheImpl> Cache for FunctionCache<I> {
    type Artifact = I::Artifact;

    fn cache_path(&self) -> Option<PathBuf> {
        self.store.path(&self.unit)
    }

    fn load_overload(&self, inputs: &Inputs) -> Result<Overload<I::Artifact>, Miss> {
        self.load(inputs, Purpose::Load).map_err(|pending| pending.miss().clone())
    }

    fn save_overload(&self, inputs: &Inputs, overload: &Overload<I::Artifact>) -> Saved {
        let Err(pending) = self.load(inputs, Purpose::Save) else { return Saved::Skipped };
        match &overload.origin {
            Origin::Compiled(miss) => self.save_pending(pending.with_miss(miss.clone()), overload),
            _ => self.save_pending(pending, overload),
        }
    }

    fn load_or_lock(&self, inputs: &Inputs) -> Result<Overload<I::Artifact>, Pending> {
        self.load(inputs, Purpose::Compile)
    }

    fn save_pending(&self, pending: Pending, overload: &Overload<I::Artifact>) -> Saved {
        let pending = pending.took(overload.compile_time);
        match self.payload(overload, pending.wants_payload()) {
            Ok(payload) => pending.save(payload, &overload.dependencies),
            Err(reason) => pending.refuse(reason),
        }
    }

    fn enable(&self) {
        self.store.set_enabled(&self.unit, true);
    }

    fn disable(&self) {
        self.store.set_enabled(&self.unit, false);
    }

    fn flush(&self) {
        self.store.flush(&self.unit);
    }
}
