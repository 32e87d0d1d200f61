//! A compiler for the tests. It turns `"x + rate"` into the text with each global replaced.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use jitkit_cache_core::*;
use proptest::test_runner::{Config, RngSeed};

#[derive(Default)]
pub(crate) struct Toy {
    globals: RefCell<BTreeMap<String, String>>,
}

impl Toy {
    pub(crate) fn set(&self, name: &str, value: &str) {
        self.globals.borrow_mut().insert(name.into(), value.into());
    }

    pub(crate) fn unset(&self, name: &str) {
        self.globals.borrow_mut().remove(name);
    }

    /// Words of several letters are looked up, and so are the words of their values.
    pub(crate) fn compile(&self, source: &str, dependencies: &mut Dependencies) -> String {
        let expand = |word: &str| {
            if word.len() < 2 || !word.chars().all(char::is_alphabetic) {
                return word.into();
            }
            let value = self.globals.borrow().get(word).cloned();
            dependencies.record(word, value.as_ref().map(Fingerprint::of));
            value.map_or(word.into(), |value| self.compile(&value, dependencies))
        };
        source.split(' ').map(expand).collect::<Vec<String>>().join(" ")
    }

    /// Gets `source` through the cache, and checks the result against a compile without one.
    #[track_caller]
    pub(crate) fn run(&self, store: &Store, source: &str) -> Origin {
        let compile = |found: &mut _| Ok::<_, Infallible>(self.compile(source, found));
        let cache = FunctionCache::new(store.clone(), unit(), self);
        let Ok(overload) = cache.get_or_compile(&Inputs::new().code(source), compile);
        let mut dependencies = Dependencies::new();
        assert_eq!(overload.artifact, self.compile(source, &mut dependencies));
        assert_eq!(overload.dependencies, dependencies);
        overload.origin
    }
}

impl CacheImpl for &Toy {
    type Artifact = String;

    fn reduce(&self, code: &String) -> Result<Vec<u8>, BoxError> {
        Ok(code.clone().into())
    }

    fn rebuild(&self, payload: Payload) -> Result<String, BoxError> {
        if self.globals.borrow().contains_key("no runtime") {
            return Err("the runtime is gone".into());
        }
        Ok(String::from_utf8(payload.into_vec())?)
    }

    fn check_cachable(&self, code: &String) -> Result<(), String> {
        if code.contains("0x") { Err("it uses dynamic globals".into()) } else { Ok(()) }
    }

    fn resolve(&self, lookup: &str) -> Result<Option<Fingerprint>, BoxError> {
        Ok(self.globals.borrow().get(lookup).map(Fingerprint::of))
    }
}

pub(crate) fn unit() -> Unit {
    Unit::new("toy", "m", "f")
}

/// The address of what [`Toy::run`] stores first for `source`.
pub(crate) fn base_address<'a>(unit: &'a Unit, source: &str) -> Address<'a> {
    Address { unit: unit.id(), key: Key::new(unit, &Inputs::new().code(source)) }
}

pub(crate) fn get(cache: &impl Cache<Artifact = Vec<u8>>, inputs: &Inputs) -> Origin {
    let Ok(overload) = cache.get_or_compile(inputs, |_| Ok::<_, Infallible>(b"code".to_vec()));
    overload.origin
}

#[track_caller]
pub(crate) fn pending(lookup: Lookup) -> Pending {
    match lookup {
        Lookup::Miss(pending) => pending,
        Lookup::Hit(..) => panic!("expected a miss"),
    }
}

#[track_caller]
pub(crate) fn reason(origin: Origin) -> String {
    match origin {
        Origin::Compiled(miss) => miss.to_string(),
        other => panic!("expected a miss, got {other:?}"),
    }
}

/// The events of a store.
#[derive(Clone, Default)]
pub(crate) struct Events(Arc<Mutex<Vec<Event>>>);

impl Events {
    pub(crate) fn of(store: StoreBuilder) -> (Store, Self) {
        let events = Self::default();
        let sink = events.clone();
        (store.observe(move |event| sink.0.lock().unwrap().push(event.clone())).build(), events)
    }

    pub(crate) fn all(&self) -> Vec<Event> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn lines(&self, level: Level) -> Vec<String> {
        self.all().iter().filter(|event| event.level == level).map(Event::to_string).collect()
    }
}

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
