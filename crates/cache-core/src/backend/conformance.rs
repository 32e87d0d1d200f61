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
    Access, Address, Backend, Cache, Error, FunctionCache, Inputs, Key, Lock, Origin, RawBytes,
    Store, Unit,
};

type Outcome = Result<(), Error>;
type Rule = fn(&Arc<dyn Backend>, &Unit) -> Outcome;

const RULES: &[(&str, Rule)] = &[
    ("an absent record is no error", absent),
    ("records come back byte for byte", round_trip),
    ("a put replaces", replace),
    ("units are kept apart", separate_units),
    ("a listing is whole, or as long as its limit", listing),
    ("readers see no partial record", atomic_puts),
    ("a lock has one holder", locking),
    ("a cache can run on it", serves_a_cache),
];

/// Checks every rule. It needs about 16 MiB, in units of its own, and empties them afterwards.
///
/// # Panics
///
/// If the backend breaks a rule or returns an error. The message names the rule.
pub fn check(backend: impl Backend + 'static) {
    let backend: Arc<dyn Backend> = Arc::new(backend);
    for (name, rule) in RULES {
        let unit = Unit::new("jitkit conformance", "../<module>", name);
        let run = || {
            empty(&backend, &unit)?;
            rule(&backend, &unit)?;
            empty(&backend, &unit)
        };
        match thread::scope(|scope| scope.spawn(run).join()) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => panic!("{backend:?} fails the rule \"{name}\": {error}"),
            Err(_) => panic!("{backend:?} breaks the rule \"{name}\""),
        }
    }
}

fn address(unit: &Unit, n: usize) -> Address<'_> {
    Address { unit: unit.id(), key: Key::new(unit, &Inputs::new().code(n.to_string())) }
}

fn empty(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    for key in backend.list(unit.id(), usize::MAX)? {
        backend.remove(Address { unit: unit.id(), key })?;
    }
    assert_eq!(backend.list(unit.id(), usize::MAX)?, [], "removed records are still listed");
    Ok(())
}

fn absent(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    let address = address(unit, 0);
    assert!(backend.get(address)?.is_none() && backend.get_tail(address, 1)?.is_none());
    backend.remove(address)?;
    backend.put(address, b"record")?;
    backend.remove(address)?;
    assert!(backend.get(address)?.is_none(), "a removed record is still read");
    Ok(())
}

fn round_trip(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    for len in [0, 1, 4096, 65_537, (6 << 20) + 3] {
        let record: Vec<u8> = (0..len).map(|i| (i ^ (i >> 8) ^ (i >> 16)) as u8).collect();
        let address = address(unit, len);
        backend.put(address, &record)?;
        assert!(backend.get(address)?.as_deref() == Some(&record), "get of {len} bytes");
        for access in [Access::Copy, Access::Map, Access::Inspect] {
            let read = backend.get_for(address, access)?;
            assert!(read.as_deref() == Some(&record), "{access:?} of {len} bytes");
        }
        let tail = (record[len.saturating_sub(4096)..].to_vec(), len as u64);
        assert!(backend.get_tail(address, 4096)? == Some(tail), "the tail of {len} bytes");
    }
    Ok(())
}

fn replace(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    let address = address(unit, 0);
    backend.put(address, b"the older and longer record")?;
    let older = backend.get(address)?;
    backend.put(address, b"newer")?;
    assert_eq!(backend.get(address)?.as_deref(), Some(&b"newer"[..]));
    assert_eq!(older.as_deref(), Some(&b"the older and longer record"[..]));
    assert_eq!(backend.list(unit.id(), usize::MAX)?, [address.key]);
    Ok(())
}

fn separate_units(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    let (here, neighbour) = (address(unit, 0), unit.with_prefix("neighbour"));
    backend.put(here, b"record")?;
    assert!(backend.get(Address { unit: neighbour.id(), ..here })?.is_none());
    assert_eq!(backend.list(neighbour.id(), usize::MAX)?, []);
    backend.remove(Address { unit: neighbour.id(), ..here })?;
    assert!(backend.get(here)?.is_some());
    Ok(())
}

fn listing(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    // More than the thousand that many services return in one page.
    let keys: BTreeSet<Key> = (0..1_100).map(|n| address(unit, n).key).collect();
    for &key in &keys {
        backend.put(Address { unit: unit.id(), key }, b"record")?;
    }
    for limit in [0, 7, keys.len(), usize::MAX] {
        let listed = backend.list(unit.id(), limit)?;
        let distinct: BTreeSet<Key> = listed.iter().copied().collect();
        assert_eq!([listed.len(), distinct.len()], [limit.min(keys.len()); 2], "limit {limit}");
        assert!(distinct.is_subset(&keys));
    }
    Ok(())
}

fn atomic_puts(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    let address = address(unit, 0);
    let record = |writer: u8| vec![writer; 50_000 * usize::from(writer)];
    let write_and_read = |writer: u8| {
        for _ in 0..25 {
            backend.put(address, &record(writer))?;
            let read = backend.get(address)?.expect("a record vanished while it was replaced");
            assert!((1..=4).any(|writer| *read == record(writer)), "a torn record was read");
        }
        Ok(())
    };
    thread::scope(|scope| {
        let writers = [1, 2, 3, 4].map(|writer| scope.spawn(move || write_and_read(writer)));
        writers.into_iter().try_for_each(|writer| writer.join().expect("a writer failed"))
    })
}

fn locking(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    let busy_elsewhere = |n| {
        let attempt = || matches!(backend.try_lock(address(unit, n)), Lock::Busy);
        thread::scope(|scope| scope.spawn(attempt).join().expect("try_lock panicked"))
    };
    let lock = backend.try_lock(address(unit, 0));
    assert!(!matches!(lock, Lock::Busy), "a lock that nobody holds is busy");
    assert_eq!(busy_elsewhere(0), matches!(lock, Lock::Held(_)));
    assert!(!busy_elsewhere(1), "one key's lock blocks another key");
    assert_eq!(backend.list(unit.id(), usize::MAX)?, [], "a lock is listed as a record");
    drop(lock);
    assert!(!busy_elsewhere(0), "a dropped lock is still held");
    Ok(())
}

fn serves_a_cache(backend: &Arc<dyn Backend>, unit: &Unit) -> Outcome {
    let cache = FunctionCache::new(Store::new(backend.clone()), unit.clone(), RawBytes);
    let run = || cache.get_or_compile(&Inputs::new(), |_| Ok::<_, Error>(b"code".to_vec()));
    assert!(matches!(run()?.origin, Origin::Compiled(_)));
    let second = run()?;
    assert_eq!((second.origin, second.artifact), (Origin::Loaded, b"code".to_vec()));
    cache.flush();
    assert!(matches!(run()?.origin, Origin::Compiled(_)));
    Ok(())
}
