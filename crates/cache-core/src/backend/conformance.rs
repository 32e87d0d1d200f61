//! The behaviour that the driver expects of every [`Backend`], as a test to run on yours.
//!
//! ```
//! use jitkit_cache_core::{MemoryBackend, conformance};
//!
//! conformance::check(MemoryBackend::new());
//! ```

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use crate::{
    Access, Address, Backend, Cache, Error, ErrorKind, FunctionCache, Inputs, Key, Lock, Origin,
    RawBytes, Store, Unit,
};

/// One requirement of the [`Backend`] contract.
#[derive(Debug)]
pub struct Rule {
    /// The requirement in words, such as "a put replaces".
    pub name: &'static str,
    check: fn(&Trial<'_>) -> Outcome,
}

/// Every rule. Locks are optional. So is a listing, except in a local layer.
pub const RULES: &[Rule] = &[
    Rule { name: "an absent record is no error", check: absent },
    Rule { name: "records come back byte for byte", check: round_trip },
    Rule { name: "a put replaces", check: replace },
    Rule { name: "units are kept apart", check: separate_units },
    Rule { name: "a listing is whole, or as long as its limit", check: listing },
    Rule { name: "readers see no partial record", check: atomic_puts },
    Rule { name: "a lock has one holder", check: locking },
    Rule { name: "a cache can run on it", check: serves_a_cache },
];

/// Checks every rule. It needs about 16 MiB, in units of its own, and empties them afterwards.
///
/// # Panics
///
/// If the backend breaks a rule or returns an error. The message names the rule.
pub fn check(backend: impl Backend + 'static) {
    let backend: Arc<dyn Backend> = Arc::new(backend);
    for rule in RULES {
        match rule.check(&backend) {
            Err(error) if error.kind() != ErrorKind::Unsupported => {
                panic!("{backend:?} breaks the rule \"{}\": {error}", rule.name)
            }
            _ => {}
        }
    }
}

impl Rule {
    /// Checks this rule alone.
    ///
    /// # Errors
    ///
    /// The backend's own, or one that says how it breaks the rule. The kind `Unsupported` means
    /// that the rule is about something optional, which the backend lacks.
    pub fn check(&self, backend: &Arc<dyn Backend>) -> Result<(), Error> {
        let unit = Unit::new("jitkit conformance", "../<module>", self.name);
        let trial = Trial { backend, unit };
        trial.empty()?;
        let outcome = (self.check)(&trial);
        outcome.and(trial.empty())
    }
}

type Outcome = Result<(), Error>;

/// Every rule but the listing rule uses only this many addresses, so that a backend that cannot
/// list can still be emptied.
const FIXED_ADDRESSES: usize = 5;

struct Trial<'a> {
    backend: &'a Arc<dyn Backend>,
    unit: Unit,
}

impl Trial<'_> {
    fn inputs(n: usize) -> Inputs {
        Inputs::new().code(n.to_string())
    }

    fn address(&self, n: usize) -> Address<'_> {
        Address { unit: self.unit.id(), key: Key::new(&self.unit, &Self::inputs(n)) }
    }

    /// Whether the unit lists as `keys`, if it can be listed at all.
    fn lists_as(&self, unit: &Unit, keys: &[Key]) -> Result<bool, Error> {
        Ok(self.listed(unit)?.is_none_or(|listed| listed == keys))
    }

    fn listed(&self, unit: &Unit) -> Result<Option<Vec<Key>>, Error> {
        match self.backend.list(unit.id(), usize::MAX) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            listed => listed.map(Some),
        }
    }

    fn empty(&self) -> Outcome {
        let few = || (0..FIXED_ADDRESSES).map(|n| self.address(n).key).collect();
        for key in self.listed(&self.unit)?.unwrap_or_else(few) {
            self.backend.remove(Address { unit: self.unit.id(), key })?;
        }
        require(self.lists_as(&self.unit, &[])?, "removed records are still listed")
    }
}

fn require(holds: bool, fault: impl std::fmt::Display) -> Outcome {
    holds.then_some(()).ok_or_else(|| Error::new(ErrorKind::Invalid, fault))
}

fn absent(trial @ Trial { backend, .. }: &Trial<'_>) -> Outcome {
    let address = trial.address(0);
    let is_absent = backend.get(address)?.is_none() && backend.get_tail(address, 1)?.is_none();
    require(is_absent, "a record that was never stored is read")?;
    backend.remove(address)?;
    backend.put(address, b"record")?;
    backend.remove(address)?;
    require(backend.get(address)?.is_none(), "a removed record is still read")
}

fn round_trip(trial @ Trial { backend, .. }: &Trial<'_>) -> Outcome {
    for (n, len) in [0_usize, 1, 4096, 65_537, (6 << 20) + 3].into_iter().enumerate() {
        let record: Vec<u8> = (0..len).map(|i| (i ^ (i >> 8) ^ (i >> 16)) as u8).collect();
        let (address, changed) = (trial.address(n), format!("a record of {len} bytes has changed"));
        backend.put(address, &record)?;
        require(backend.get(address)?.as_deref() == Some(&record), &changed)?;
        for access in [Access::Copy, Access::Map, Access::Inspect] {
            require(backend.get_for(address, access)?.as_deref() == Some(&record), &changed)?;
        }
        let tail = (record[len.saturating_sub(4096)..].to_vec(), len as u64);
        let is_right = backend.get_tail(address, 4096)? == Some(tail);
        require(is_right, format_args!("the tail of {len} bytes is wrong"))?;
    }
    Ok(())
}

fn replace(trial @ Trial { backend, unit }: &Trial<'_>) -> Outcome {
    const OLDER: &[u8] = b"the older and longer record";
    let address = trial.address(0);
    backend.put(address, OLDER)?;
    let older = backend.get(address)?;
    backend.put(address, b"newer")?;
    require(backend.get(address)?.as_deref() == Some(b"newer"), "the newer record is not read")?;
    require(older.as_deref() == Some(OLDER), "the put changed what had been read before")?;
    require(trial.lists_as(unit, &[address.key])?, "the record is not listed exactly once")
}

fn separate_units(trial @ Trial { backend, unit }: &Trial<'_>) -> Outcome {
    let (here, neighbour) = (trial.address(0), unit.with_prefix("neighbour"));
    let there = Address { unit: neighbour.id(), ..here };
    backend.put(here, b"record")?;
    let is_apart = backend.get(there)?.is_none() && trial.lists_as(&neighbour, &[])?;
    require(is_apart, "a record is found in another unit")?;
    backend.remove(there)?;
    require(backend.get(here)?.is_some(), "a removal reached another unit")
}

fn listing(trial @ Trial { backend, unit }: &Trial<'_>) -> Outcome {
    backend.list(unit.id(), 1)?;
    // More than the thousand that many services return in one page.
    let keys: BTreeSet<Key> = (0..1_100).map(|n| trial.address(n).key).collect();
    for &key in &keys {
        backend.put(Address { unit: unit.id(), key }, b"record")?;
    }
    for limit in [0, 7, keys.len(), usize::MAX] {
        let listed = backend.list(unit.id(), limit)?;
        let distinct: BTreeSet<Key> = listed.iter().copied().collect();
        let is_whole = [listed.len(), distinct.len()] == [limit.min(keys.len()); 2];
        let fault = format!("{} of 1100 records are listed with a limit of {limit}", listed.len());
        require(is_whole && distinct.is_subset(&keys), fault)?;
    }
    Ok(())
}

fn atomic_puts(trial @ Trial { backend, .. }: &Trial<'_>) -> Outcome {
    let address = trial.address(0);
    let record = |writer: u8| vec![writer; 50_000 * usize::from(writer)];
    let write_and_read = |writer: u8| {
        (0..25).try_for_each(|_| {
            match backend.put(address, &record(writer)) {
                // Writers may have to take turns.
                Err(error) if error.kind() == ErrorKind::Busy => return Ok(()),
                put => put?,
            }
            let read = backend.get(address)?;
            require(read.is_some(), "a record vanished while it was replaced")?;
            let is_whole = (1..=4).any(|writer| read.as_deref() == Some(&record(writer)));
            require(is_whole, "a torn record was read")
        })
    };
    thread::scope(|scope| {
        let writers = [1, 2, 3, 4].map(|writer| scope.spawn(move || write_and_read(writer)));
        writers.into_iter().try_for_each(|writer| writer.join().expect("the backend panicked"))
    })
}

fn locking(trial @ Trial { backend, unit }: &Trial<'_>) -> Outcome {
    let busy_elsewhere = |n| {
        let attempt = || matches!(backend.try_lock(trial.address(n)), Lock::Busy);
        thread::scope(|scope| scope.spawn(attempt).join().expect("the backend panicked"))
    };
    let lock = backend.try_lock(trial.address(0));
    if matches!(lock, Lock::Unavailable) {
        return Err(Error::new(ErrorKind::Unsupported, "it has no locks"));
    }
    require(!matches!(lock, Lock::Busy), "a lock that nobody holds is busy")?;
    require(busy_elsewhere(0), "a held lock is not busy")?;
    require(!busy_elsewhere(1), "one key's lock blocks another key")?;
    require(trial.lists_as(unit, &[])?, "a lock is listed as a record")?;
    drop(lock);
    require(!busy_elsewhere(0), "a dropped lock is still held")
}

fn serves_a_cache(trial @ Trial { backend, unit }: &Trial<'_>) -> Outcome {
    let cache = FunctionCache::new(Store::new(Arc::clone(backend)), unit.clone(), RawBytes);
    let run = || cache.get_or_compile(&Trial::inputs(0), |_| Ok::<_, Error>(b"code".to_vec()));
    require(matches!(run()?.origin, Origin::Compiled(_)), "the first lookup was a hit")?;
    let second = run()?;
    let is_hit = second.origin == Origin::Loaded && second.artifact == b"code";
    require(is_hit, "what was saved is not loaded")?;
    trial.empty()?;
    require(matches!(run()?.origin, Origin::Compiled(_)), "a removed entry is loaded")
}
