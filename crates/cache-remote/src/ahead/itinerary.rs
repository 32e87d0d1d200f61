//! The records that a program uses, in order, as an entry on the remote.
//!
//! It is filed under the program's first lookup. Its payload is a line `UNIT/KEY` for each record.

use indexmap::IndexSet;
use jitkit_cache_core::{
    Address, Cache, FunctionCache, Inputs, Key, Overload, RawBytes, Store, Unit, UnitId,
};

/// The most records that an itinerary lists.
pub(super) const MAX_LEN: usize = 4096;

/// An address that owns its parts.
pub(super) type OwnedAddress = (UnitId, Key);
pub(super) type Itinerary = IndexSet<OwnedAddress>;

pub(super) fn address((unit, key): &OwnedAddress) -> Address<'_> {
    Address { unit, key: *key }
}

/// The itinerary that starts at `first`. It is empty if there is none.
pub(super) fn load(store: &Store, first: &OwnedAddress) -> Itinerary {
    let Ok(Overload { artifact: payload, .. }) = cache(store).load_overload(&inputs(first)) else {
        return Itinerary::new();
    };
    String::from_utf8_lossy(&payload).lines().filter_map(Address::parse).take(MAX_LEN).collect()
}

/// Puts `own` before the records of `stored`, which may be from another program with the same
/// start.
pub(super) fn save(store: &Store, own: &Itinerary, stored: &Itinerary) {
    let Some(first) = own.first() else { return };
    let lines = own.union(stored).take(MAX_LEN).map(|record| format!("{}\n", address(record)));
    cache(store).save_overload(&inputs(first), &Overload::new(lines.collect::<String>().into()));
}

fn cache(store: &Store) -> FunctionCache<RawBytes> {
    FunctionCache::new(store.clone(), Unit::new("jitkit", "", "itinerary"), RawBytes)
}

fn inputs(first: &OwnedAddress) -> Inputs {
    Inputs::new().code(address(first).to_string())
}
