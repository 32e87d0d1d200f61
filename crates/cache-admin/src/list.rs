//! Listing the entries that pass a filter.

use serde::Serialize;

use crate::admin::{Admin, Intent};
use crate::entry::Entry;
use crate::error::Error;
use crate::filter::Filter;
use crate::progress::Step;
use crate::walk::{self, Depth, Opened};

/// The result of [`Admin::list`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// Ordered by the unit's name, and then by signature.
    pub entries: Vec<Entry>,
    /// The records whose metadata is damaged, unreadable or in another release's format.
    pub unreadable: u64,
}

impl Admin {
    /// Lists the entries that pass `filter`. It reads only metadata, and counts as no use of them.
    ///
    /// # Errors
    ///
    /// If the cache cannot be listed, or is not trusted.
    pub fn list(&self, filter: &Filter) -> Result<Listing, Error> {
        let mut listing = Listing::default();
        for cache in self.open_all(Intent::Maintain)? {
            walk::each_record(&cache, &self.progress, Step::Listing, |address, listed| {
                match walk::open(&cache, address, Depth::Metadata) {
                    Some(Ok(Opened { description, .. }))
                        if filter.admits(&description, &listed) =>
                    {
                        listing.entries.extend(Entry::new(&listed, &description));
                    }
                    Some(Err(_)) => listing.unreadable += 1,
                    _ => {}
                }
                Ok(())
            })?;
        }
        listing.entries.sort_by_cached_key(|entry| {
            (entry.unit.to_string(), entry.signature.clone(), entry.key)
        });
        Ok(listing)
    }
}
