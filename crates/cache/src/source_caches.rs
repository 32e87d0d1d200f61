//! Caches for compilers that key their code by its source.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use jitkit_cache_core::{CacheImpl, FunctionCache, Locator, Root, Source, Store, Unit};

use crate::settings::Sharing;
use crate::{Settings, SettingsError};

/// Gives each function a cache in the root that the locators pick for its source, keyed by the
/// stamp of that source.
///
/// Any edit to the file is then a miss, and an edit to another file is not. A compiler that can
/// fingerprint its code does better with [`Settings::open`].
#[derive(Debug)]
pub struct SourceCaches {
    settings: Settings,
    sharing: Sharing,
    opened: Mutex<HashMap<Vec<Option<Root>>, Opened>>,
}

type Opened = (Store, Option<Arc<dyn Locator>>);

impl SourceCaches {
    /// Roots are opened when a source first needs them.
    ///
    /// # Errors
    ///
    /// As for [`Settings::open`].
    pub fn new(settings: Settings) -> Result<Self, SettingsError> {
        Ok(Self { sharing: settings.open_sharing()?, settings, opened: Mutex::default() })
    }

    /// The cache of `unit`, which is defined in `source`.
    pub fn function_cache<I: CacheImpl>(
        &self,
        unit: Unit,
        source: &Source,
        cache_impl: I,
    ) -> FunctionCache<I> {
        let (store, locator) = self.open(source);
        match locator {
            Some(locator) => {
                FunctionCache::new(store, unit, cache_impl).with_source(&*locator, source)
            }
            // With nobody to stamp the source, no entry can be known to be fresh.
            None => FunctionCache::new(Store::builder().build(), unit, cache_impl),
        }
    }

    fn open(&self, source: &Source) -> Opened {
        let roots = self.settings.chain().roots(source);
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || self.settings.locate(source, &self.sharing).build();
        opened.entry(roots).or_insert_with(open).clone()
    }
}
