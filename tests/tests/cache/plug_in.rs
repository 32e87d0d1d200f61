//! A backend that jitkit knows nothing of, chosen by the user's settings alone.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jitkit_cache::*;

type Records = BTreeMap<(UnitId, Key), Vec<u8>>;

#[derive(Clone, Debug, Default)]
struct Shelf(Arc<Mutex<Records>>);

impl Backend for Shelf {
    fn get(&self, at: Address<'_>) -> Result<Option<Blob>, Error> {
        Ok(self.0.lock().unwrap().get(&(at.unit.clone(), at.key)).cloned().map(Blob::from))
    }

    fn put(&self, at: Address<'_>, record: &[u8]) -> Result<(), Error> {
        self.0.lock().unwrap().insert((at.unit.clone(), at.key), record.into());
        Ok(())
    }

    fn remove(&self, at: Address<'_>) -> Result<(), Error> {
        self.0.lock().unwrap().remove(&(at.unit.clone(), at.key));
        Ok(())
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        let records = self.0.lock().unwrap();
        Ok(records.keys().filter(|at| at.0 == *unit).map(|at| at.1).take(limit).collect())
    }
}

/// Gets one function on a new machine.
fn get(shelf: &Shelf) -> Origin {
    let (machine, shelf) = (tempfile::tempdir().unwrap(), shelf.clone());
    let key = machine.path().join("key");
    fs::write(&key, Keyring::new([1; 32]).to_text()).unwrap();
    let settings = Settings::from_vars(|name| match name {
        "JITKIT_CACHE_DIR" => Some(machine.path().into()),
        "JITKIT_CACHE_KEY_FILE" => Some(key.clone().into()),
        "JITKIT_CACHE_REMOTE" => Some("SHELF://top".into()),
        "JITKIT_LOG" => Some("off".into()),
        _ => None,
    });
    let scheme = Scheme::new("shelf", move |_| Ok(shelf.clone()));
    let store = settings.unwrap().scheme(scheme).open().unwrap();
    let cache = FunctionCache::new(store, Unit::new("toy", "m", "f"), RawBytes);
    let Ok(overload) = cache.get_or_compile(&Inputs::new(), |_| Ok::<_, Infallible>(vec![7; 99]));
    assert_eq!((overload.artifact, finish_uploads(Duration::from_secs(60))), (vec![7; 99], 0));
    overload.origin
}

#[test]
fn it_conforms() {
    conformance::check(Shelf::default());
}

#[test]
fn it_serves_other_machines_and_gets_signing_with_no_code_of_its_own() {
    let shelf = Shelf::default();
    assert!(matches!(get(&shelf), Origin::Compiled(_)));
    assert_eq!(get(&shelf), Origin::Loaded);
    shelf.0.lock().unwrap().values_mut().for_each(|record| record[0] ^= 1);
    assert!(matches!(get(&shelf), Origin::Compiled(Miss::Untrusted(_) | Miss::Damaged(_))));
}
