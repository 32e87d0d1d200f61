//! One compile for each key, and no way to hang.

use std::convert::Infallible;
use std::sync::Barrier;
use std::time::Duration;
use std::{panic, thread};

use jitkit_cache_core::*;

use crate::toy::{Events, get, pending, unit};

/// A cache whose test fails if it is ever kept waiting.
fn impatient() -> FunctionCache<RawBytes> {
    let store = Store::builder().local(MemoryBackend::new()).observe(|event| {
        assert!(!matches!(event.kind, EventKind::Waiting { .. }), "it was kept waiting");
    });
    FunctionCache::new(store.build(), unit(), RawBytes)
}

/// Takes one step on a thread that holds no lock.
fn step_elsewhere(search: Search) -> Step {
    thread::spawn(|| search.step()).join().unwrap()
}

#[track_caller]
fn waiter(store: &Store) -> Search {
    match step_elsewhere(Search::new(store, &unit(), &Inputs::new())) {
        Step::Busy(search) => search,
        other => panic!("it did not wait: {other:?}"),
    }
}

#[test]
fn waiters_load_what_another_thread_saved_for_the_holder_and_keep_no_lock() {
    let backend = MemoryBackend::new();
    let (store, events) = Events::of(Store::builder().local(backend.clone()));
    let holder = pending(store.lookup(&unit(), &Inputs::new()));
    let waiters = [waiter(&store), waiter(&store)];
    thread::spawn(|| holder.save(b"code".into(), &Dependencies::new())).join().unwrap();
    for step in waiters.map(step_elsewhere) {
        assert!(matches!(step, Step::Done(Lookup::Hit(payload, _)) if *payload == *b"code"));
    }
    let waited = |event: &Event| matches!(event.kind, EventKind::Waited { gave_up: false, .. });
    assert!(events.all().iter().any(waited));
}

#[test]
fn the_thread_that_adopts_a_compile_stops_waiting_and_the_one_that_gave_it_away_starts() {
    let store = Store::new(MemoryBackend::new());
    let step = || Search::new(&store, &unit(), &Inputs::new()).step();
    let mut holder = pending(store.lookup(&unit(), &Inputs::new()));
    assert!(matches!(step(), Step::Done(_)));
    thread::scope(|scope| {
        scope.spawn(|| {
            holder.adopt();
            assert!(matches!(step(), Step::Done(_)));
        });
    });
    assert!(matches!(step(), Step::Busy(_)));
}

#[test]
fn nobody_waits_for_an_overload_that_was_refused_until_it_is_saved() {
    let (store, inputs) = (Store::new(MemoryBackend::new()), Inputs::new());
    let first = pending(store.lookup(&unit(), &inputs));
    let queued = [waiter(&store), waiter(&store)];
    first.refuse("it holds an address");

    let later = [(); 2].map(|()| Search::new(&store, &unit(), &inputs));
    let side_by_side = queued.into_iter().chain(later).map(|search| match step_elsewhere(search) {
        Step::Done(lookup) => pending(lookup),
        other => panic!("it waited: {other:?}"),
    });
    let mut side_by_side: Vec<_> = side_by_side.collect();
    assert!(side_by_side.iter().all(|pending| *pending.miss() == Miss::Refused));

    let mut dependencies = Dependencies::new();
    dependencies.record("rate", None);
    side_by_side.remove(0).save(Vec::new(), &dependencies);
    let changed = |_: &str| Ok(Some(Fingerprint::of("1")));
    let _holder = pending(Search::new(&store, &unit(), &inputs).lookup_with(changed));
    let Step::Ask(question) = Search::new(&store, &unit(), &inputs).step() else { panic!() };
    assert!(matches!(step_elsewhere(question.answer(changed(""))), Step::Busy(_)));
}

#[test]
fn a_refusal_through_save_overload_ends_the_queue_too() {
    let (store, inputs) = (Store::new(MemoryBackend::new()), Inputs::new());
    let cache = FunctionCache::new(store.clone(), unit(), RawBytes);
    let first = cache.load_or_lock(&inputs).unwrap_err();
    let mut dependencies = Dependencies::new();
    dependencies.refuse("it holds an address");
    cache.save_overload(&inputs, &first.overload(Vec::new(), dependencies));
    drop(first);

    let _second = cache.load_or_lock(&inputs).unwrap_err();
    assert!(matches!(step_elsewhere(Search::new(&store, &unit(), &inputs)), Step::Done(_)));
}

#[test]
fn a_failed_or_panicking_compile_releases_its_lock() {
    let (cache, inputs) = (impatient(), Inputs::new());
    assert_eq!(cache.get_or_compile(&inputs, |_| Err("syntax")).unwrap_err(), "syntax");
    let crash = || cache.get_or_compile::<()>(&inputs, |_| panic!("internal compiler error"));
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(crash)).is_err());
    assert_eq!(get(&cache, &inputs), Origin::Compiled(Miss::FirstTime));
}

#[test]
fn functions_that_call_each_other_or_themselves_do_not_wait() {
    let (cache, both_hold) = (impatient(), Barrier::new(2));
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
fn a_wait_ends_at_its_timeout() {
    let store =
        Store::builder().local(MemoryBackend::new()).lock_timeout(Duration::from_millis(20));
    let ((store, events), inputs) = (Events::of(store), Inputs::new());
    let _stuck = pending(store.lookup(&unit(), &inputs));
    let waiter = || get(&FunctionCache::new(store.clone(), unit(), RawBytes), &inputs);
    let origin = thread::scope(|scope| scope.spawn(waiter).join().unwrap());
    assert_eq!(origin, Origin::Compiled(Miss::FirstTime));
    assert!(events.lines(Level::WARN)[0].contains("gave up after waiting"));
}
