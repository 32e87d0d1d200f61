//! What happens between a compiler's question and a backend's bytes.

mod explain;
mod load;
mod lock;
mod report;
mod save;
mod verify;

use std::borrow::Cow;

use load::Search;
pub(crate) use lock::HeldLock;
pub(crate) use report::Reporter;

use crate::format::{Record, Unreadable};
use crate::store::Layer;
use crate::{
    Access, Address, CacheImpl, CompileGuard, Error, ErrorKind, Inputs, Key, Miss, Overload,
};

/// One overload of one unit, being loaded or saved.
pub(crate) struct Request<'a, I> {
    report: Reporter<'a>,
    inputs: Cow<'a, Inputs>,
    base_key: Key,
    cache_impl: &'a I,
}

/// Why a layer gave no record, though it may have one.
enum Fault {
    Unreadable(Unreadable),
    Backend(Error),
}

impl<'a, I: CacheImpl> Request<'a, I> {
    pub(crate) fn new(report: Reporter<'a>, inputs: Cow<'a, Inputs>, cache_impl: &'a I) -> Self {
        Self { base_key: Key::new(report.unit, &inputs), report, inputs, cache_impl }
    }

    pub(crate) fn load(&self) -> Result<Overload<I::Artifact>, Miss> {
        let mut search = Search::new(self);
        search.run(self.report.store.layers()).ok_or_else(|| search.into_miss())
    }

    pub(crate) fn load_or_lock(&self) -> Result<Overload<I::Artifact>, CompileGuard> {
        let mut search = Search::new(self);
        if let Some(overload) = search.run(self.report.store.layers()) {
            return Ok(overload);
        }
        let Some(local) = self.report.store.local() else {
            return Err(CompileGuard::new(search.into_miss(), None));
        };
        let lock = self.lock(local);
        // Look again even if there was no wait: a compile may have ended since the first look.
        let found = search.run(std::slice::from_ref(local));
        found.ok_or_else(|| CompileGuard::new(search.into_miss(), lock))
    }

    fn address(&self, key: Key) -> Address<'a> {
        Address { unit: self.report.unit.id(), key }
    }

    /// The only way from a backend to a record: nothing is used that has not passed here.
    fn read(&self, layer: &Layer, key: Key, access: Access) -> Result<Option<Record>, Fault> {
        // A mapping could change after its signature has been checked.
        let access = if layer.keyring.is_some() { Access::Copy } else { access };
        let blob = layer.backend.get_for(self.address(key), access);
        let blob = blob.map_err(|error| match error.kind() {
            ErrorKind::Damaged => Fault::Unreadable(Unreadable::Damaged(error.to_string())),
            _ => Fault::Backend(error),
        })?;
        let check = |blob| Record::check(blob, &key, layer.keyring.as_ref());
        blob.map(check).transpose().map_err(Fault::Unreadable)
    }
}
