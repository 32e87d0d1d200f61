//! The compiler's side of the cache.

use crate::{BoxError, Fingerprint, Payload};

/// How one compiler's artifacts become bytes and come back, and how its lookups are repeated.
pub trait CacheImpl {
    /// What the compiler produces.
    type Artifact;

    /// Turns an artifact into bytes that mean the same in any process. An error refuses it.
    fn reduce(&self, artifact: &Self::Artifact) -> Result<Vec<u8>, BoxError>;

    /// Turns checked bytes back into an artifact. An error is a miss.
    fn rebuild(&self, payload: Payload) -> Result<Self::Artifact, BoxError>;

    /// Refuses an artifact that would be wrong in another process, with a reason such as
    /// "it uses dynamic globals".
    fn check_cachable(&self, artifact: &Self::Artifact) -> Result<(), String> {
        let _ = artifact;
        Ok(())
    }

    /// Repeats a lookup that a compile [recorded](crate::Dependencies::record), and fingerprints
    /// what it finds now. An error is a miss.
    fn resolve(&self, lookup: &str) -> Result<Option<Fingerprint>, BoxError> {
        let _ = lookup;
        Err("the compiler does not implement `CacheImpl::resolve`".into())
    }

    /// The name of a dependency as a miss shows it.
    fn describe(&self, lookup: &str) -> String {
        lookup.into()
    }

    /// Whether `rebuild` maps the entry's file: see [`Search::maps_file`](crate::Search::maps_file).
    fn maps_file(&self) -> bool {
        false
    }

    /// Whether the same inputs always [`reduce`](Self::reduce) to the same bytes. If not, a store
    /// that [verifies](crate::StoreBuilder::verify) loads as usual.
    fn is_reproducible(&self) -> bool {
        true
    }
}

/// The [`CacheImpl`] for artifacts that are bytes already, and have no dependencies.
#[derive(Clone, Copy, Debug, Default)]
pub struct RawBytes;

impl CacheImpl for RawBytes {
    type Artifact = Vec<u8>;

    fn reduce(&self, artifact: &Vec<u8>) -> Result<Vec<u8>, BoxError> {
        Ok(artifact.clone())
    }

    fn rebuild(&self, payload: Payload) -> Result<Vec<u8>, BoxError> {
        Ok(payload.into_vec())
    }
}
