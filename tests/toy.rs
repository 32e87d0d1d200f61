//! The toy compiler of the tests. Its code is bytes, and it may depend on one global, `rate`.
//!
//! Each test crate includes this file by its path. `jitkit-tests` cannot export it, since that
//! crate would bring every remote backend into the builds of all the others.

use std::convert::Infallible;

use jitkit_cache::{
    BoxError, Cache, CacheImpl, Dependencies, Fingerprint, FunctionCache, Inputs, Origin, Payload,
    Store, Unit,
};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Toy {
    /// The value of `rate`, unless it is not defined. `absent` never is, and other names are errors.
    pub(crate) rate: Option<Fingerprint>,
    pub(crate) maps_file: bool,
}

impl Toy {
    pub(crate) fn with_rate(rate: Option<impl AsRef<[u8]>>) -> Self {
        Self { rate: rate.map(Fingerprint::of), ..Self::default() }
    }

    /// Records what a compile that uses these `globals` depends on.
    pub(crate) fn record(self, globals: &[&str], dependencies: &mut Dependencies) {
        for name in globals {
            dependencies.record(name, self.resolve(name).expect("a known name"));
        }
    }

    /// Gets an overload that uses `globals` and compiles to `code`, as a program would. Says whether
    /// that was a hit, and panics if the cache gives any other code.
    pub(crate) fn is_hit(
        self,
        store: Store,
        unit: Unit,
        inputs: &Inputs,
        globals: &[&str],
        code: &[u8],
    ) -> bool {
        let Ok(overload) = FunctionCache::new(store, unit, self).get_or_compile(inputs, |found| {
            self.record(globals, found);
            Ok::<_, Infallible>(code.to_vec())
        });
        assert!(overload.artifact == code, "wrong code");
        overload.origin == Origin::Loaded
    }
}

impl CacheImpl for Toy {
    type Artifact = Vec<u8>;

    fn reduce(&self, code: &Vec<u8>) -> Result<Vec<u8>, BoxError> {
        Ok(code.clone())
    }

    fn rebuild(&self, payload: Payload) -> Result<Vec<u8>, BoxError> {
        Ok(payload.into_vec())
    }

    fn resolve(&self, name: &str) -> Result<Option<Fingerprint>, BoxError> {
        match name {
            "rate" => Ok(self.rate),
            "absent" => Ok(None),
            _ => Err("no such name".into()),
        }
    }

    fn maps_file(&self) -> bool {
        self.maps_file
    }
}
