//! Uploading every entry that the remote lacks.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use jitkit_cache::inspect::Fault;
use jitkit_cache::{Address, DirBackend, Key, Outbox, Remote, Root, Store, StoreBuilder, UnitId};
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use crate::admin::{Admin, Intent};
use crate::error::Error;
use crate::filter::Filter;
use crate::progress::Step;
use crate::walk::{self, Depth, Opened};

/// How many uploads run at once, and how many entries are queued for each.
const LANES: usize = 8;
const QUEUE_LEN: usize = 32;
const MAX_REASONS: usize = 10;

/// The result of [`Admin::push`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pushed {
    /// The entries that were uploaded.
    pub uploaded: u64,
    /// The entries that the remote had already.
    pub already_present: u64,
    /// The entries that it still lacks.
    pub missing: u64,
    /// The first ten distinct errors. Entries that were skipped while the remote was paused add
    /// none.
    pub reasons: Vec<String>,
}

impl Admin {
    /// Signs and uploads each entry that passes `filter`, unless the remote has it, intact and
    /// signed by a key that is accepted. Memory does not grow with the number of entries.
    ///
    /// # Errors
    ///
    /// If the settings have no remote that can be written to, there is no cache, or one cannot be
    /// listed or is not trusted. A remote that fails is part of the result.
    pub fn push(&self, filter: &Filter) -> Result<Pushed, Error> {
        let remote = self.settings.remote.as_ref().ok_or(Error::NoRemote)?;
        self.keyring()?.signer().ok_or(Error::PublicKeyOnly)?;
        remote.endpoint().check_writable().map_err(|_| Error::RemoteIsReadOnly)?;
        let pushed = Mutex::default();
        // A root that is not trusted does not hold back the others.
        let results = Vec::from_iter(self.roots.iter().filter_map(|root| {
            let cache = self.open(root, Intent::Sign).transpose()?;
            Some(cache.and_then(|cache| self.push_from(root, &cache, remote, filter, &pushed)))
        }));
        if results.is_empty() {
            return Err(Error::NoCache { root: self.root().into() });
        }
        results.into_iter().collect::<Result<(), _>>()?;
        Ok(pushed.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn push_from(
        &self,
        root: &Root,
        cache: &Maintenance,
        remote: &Remote,
        filter: &Filter,
        pushed: &Mutex<Pushed>,
    ) -> Result<(), Error> {
        let note = |result| pushed.lock().unwrap_or_else(PoisonError::into_inner).note(result);
        let outbox = cache.outbox(&remote.endpoint().id());
        let folder = DirBackend::open_read_only(root, self.settings.dir_options)?;
        let store = folder.into_iter().fold(Store::builder(), StoreBuilder::read_only);
        let store = &store.remote(remote.clone()).outbox(outbox.clone()).build();

        thread::scope(|scope| {
            let lanes: [SyncSender<(UnitId, Key)>; LANES] = std::array::from_fn(|_| {
                let (lane, queue) = mpsc::sync_channel(QUEUE_LEN);
                let push = move |(unit, key)| note(store.push(Address { unit: &unit, key }));
                scope.spawn(move || queue.into_iter().for_each(push));
                lane
            });
            walk::each_record(cache, &self.progress, Step::Pushing, |address, listed| {
                match walk::open(cache, address, Depth::Metadata) {
                    Some(Ok(Opened { description, .. }))
                        if filter.admits(&description, &listed) =>
                    {
                        // The entries of one overload rewrite the same manifest, so they share a
                        // lane.
                        let lane = usize::from(description.base_key().as_bytes()[0]) % LANES;
                        let _ = lanes[lane].send((address.unit.clone(), address.key));
                    }
                    Some(Err(fault @ (Fault::Damaged(_) | Fault::Io(_)))) => {
                        note(Err(lost(address, &format!("{fault}; see `jitkit cache verify`"))));
                    }
                    _ => {}
                }
                Ok(())
            })
        })?;
        for (unit, key) in outbox.marked() {
            let address = Address { unit: &unit, key };
            if walk::open(cache, address, Depth::Metadata).is_none() {
                outbox.abandon(address);
                note(Err(lost(address, "it was evicted before it could be uploaded")));
            }
        }
        Ok(())
    }
}

impl Pushed {
    fn note(&mut self, result: Result<bool, jitkit_cache::Error>) {
        match result {
            Ok(true) => self.uploaded += 1,
            Ok(false) => self.already_present += 1,
            Err(error) => {
                self.missing += 1;
                let was_attempted = error.kind() != jitkit_cache::ErrorKind::Paused;
                let reason = error.to_string();
                if was_attempted
                    && self.reasons.len() < MAX_REASONS
                    && !self.reasons.contains(&reason)
                {
                    self.reasons.push(reason);
                }
            }
        }
    }
}

fn lost(address: Address<'_>, why: &str) -> jitkit_cache::Error {
    jitkit_cache::Error::new(jitkit_cache::ErrorKind::Damaged, format_args!("{address}: {why}"))
}
