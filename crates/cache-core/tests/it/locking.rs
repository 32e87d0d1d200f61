//! One compile for each key, and no way to hang.

use std::convert::Infallible;
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{panic, thread};

use jitkit_cache_core::*;

use crate::toy::{Events, get, unit};

/// Bytes, from a compiler that calls `on_wait` whenever it is kept waiting.
struct Watched<F>(F);

impl<F: Fn() -> bool> CacheImpl for Watched<F> {
    type Artifact = Vec<u8>;

    fn reduce(&self, artifact: &Vec<u8>) -> Result<Vec<u8>, BoxError> {
        RawBytes.reduce(artifact)
    }

    fn rebuild(&self, payload: Payload) -> Result<Vec<u8>, BoxError> {
        RawBytes.rebuild(payload)
    }

    fn keep_waiting(&self) -> bool {
        self.0()
    }
}

fn watched<F: Fn() -> bool>(store: &Store, on_wait: F) -> FunctionCache<Watched<F>> {
    FunctionCache::new(store.clone(), unit(), Watched(on_wait))
}

fn impatient(store: &Store) -> FunctionCache<Watched<impl Fn() -> bool + Sync + use<>>> {
    watched(store, || panic!("it was kept waiting"))
}

#[test]
fn a_waiter_loads_what_the_holder_saved() {
    let (store, events) = Events::of(Store::builder().local(MemoryBackend::new()));
    let (holder, inputs) = (impatient(&store), Inputs::new());
    let guard = holder.load_or_lock(&inputs).unwrap_err();
    let (waits, waiting) = mpsc::channel();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| get(&watched(&store, || waits.send(()).is_ok()), &inputs));
        waiting.recv().unwrap();
        holder.save_overload(&inputs, &guard.overload(Vec::new(), Dependencies::new()));
        drop(guard);
        assert_eq!(waiter.join().unwrap(), Origin::Loaded);
    });
    let waited = |event: &Event| matches!(event.kind, EventKind::Waited { gave_up: false, .. });
    assert!(events.all().iter().any(waited));
}

#[test]
fn a_failed_or_panicking_compile_releases_its_lock() {
    let (cache, inputs) = (impatient(&Store::new(MemoryBackend::new())), Inputs::new());
    assert_eq!(cache.get_or_compile(&inputs, |_| Err("syntax")).unwrap_err(), "syntax");
    let crash = || cache.get_or_compile::<()>(&inputs, |_| panic!("internal compiler error"));
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(crash)).is_err());
    assert_eq!(get(&cache, &inputs), Origin::Compiled(Miss::FirstTime));
}

#[test]
fn functions_that_call_each_other_or_themselves_do_not_wait() {
    let (cache, both_hold) = (impatient(&Store::new(MemoryBackend::new())), Barrier::new(2));
    let compile = |name: &str, callee: &str| {
        cache.get_or_compile(&Inputs::new().code(name), |_| {
            both_hold.wait();
            get(&cache, &Inputs::new().code(callee));
            get(&cache, &Inputs::new().code(name));
            both_hold.wait();
            Ok::<_, Infallible>(Vec::new())
        })
    };
    thread::scope(|scope| {
        let pong = scope.spawn(|| compile("pong", "ping"));
        let Ok(ping) = compile("ping", "pong");
        assert!(matches!(ping.origin, Origin::Compiled(_)));
        assert!(pong.join().is_ok());
    });
}

#[test]
fn a_wait_ends_at_its_timeout_or_when_the_compiler_says_so() {
    for (timeout, keep_waiting) in [(Duration::from_millis(20), true), (Duration::MAX, false)] {
        let store = Store::builder().local(MemoryBackend::new()).lock_timeout(timeout);
        let ((store, events), inputs) = (Events::of(store), Inputs::new());
        let _stuck = impatient(&store).load_or_lock(&inputs).unwrap_err();
        let waiter = || get(&watched(&store, || keep_waiting), &inputs);
        let origin = thread::scope(|scope| scope.spawn(waiter).join().unwrap());
        assert_eq!(origin, Origin::Compiled(Miss::FirstTime));
        assert!(events.lines(Level::WARN)[0].contains("gave up after waiting"));
    }
}
