//! Comparing a fresh compile with the entry that would have been loaded instead.

use super::Request;
use super::load::Search;
use crate::CacheImpl;

impl<I: CacheImpl> Request<'_, I> {
    pub(super) fn is_verifying(&self) -> bool {
        self.report.store.is_verifying() && self.cache_impl.is_reproducible()
    }

    /// Reports how `payload` compares, and returns whether there was an entry to compare it with.
    ///
    /// The entry is found as a load would find it, and not by the new dependencies. So a compile
    /// that differs by looking up something else is caught too.
    pub(super) fn verify(&self, payload: &[u8]) -> bool {
        let layers = self.report.store.layers();
        let found = Search::new(self).find(layers, |_, _, entry, _| Some(entry.into_payload()));
        let Some(stored) = found else { return false };
        let common = stored.iter().zip(payload).take_while(|(old, new)| old == new).count();
        self.report.verified((*stored != *payload).then_some(common as u64));
        true
    }
}
