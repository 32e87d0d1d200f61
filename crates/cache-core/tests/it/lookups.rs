//! The two-step call.

use jitkit_cache_core::*;

use crate::toy::{Events, pending, unit};

fn holding(payload: &str, dependencies: &Dependencies) -> MemoryBackend {
    let backend = MemoryBackend::new();
    let lookup = Store::new(backend.clone()).lookup(&unit(), &Inputs::new());
    assert_eq!(pending(lookup).save(payload.into(), dependencies), Saved::Stored);
    backend
}

/// Rejects every entry, and returns their payloads and the compile that follows.
fn reject_all(store: &Store) -> (Vec<String>, Pending) {
    let (mut lookup, mut payloads) = (store.lookup(&unit(), &Inputs::new()), Vec::new());
    while let Lookup::Hit(payload, entry) = lookup {
        payloads.push(String::from_utf8(payload.into_vec()).unwrap());
        lookup = entry.reject("it does not link").lookup();
    }
    (payloads, pending(lookup))
}

#[test]
fn a_rejected_entry_leads_to_the_next_layer_and_then_to_a_compile_that_replaces_it() {
    let [near, far] = ["near", "far"].map(|payload| holding(payload, &Dependencies::new()));
    let (store, events) = Events::of(Store::builder().local(near).read_only(far));
    let (payloads, compile) = reject_all(&store);
    assert_eq!(payloads, ["near", "far"]);
    assert_eq!(compile.miss(), &Miss::NotRebuilt("it does not link".into()));
    compile.save(b"fresh".into(), &Dependencies::new());

    let Lookup::Hit(payload, entry) = store.lookup(&unit(), &Inputs::new()) else { panic!() };
    assert_eq!(events.lines(Level::INFO).len(), 1, "only an accepted entry is a hit");
    assert_eq!(entry.accept(payload.into_vec()).artifact, b"fresh");
    assert!(events.lines(Level::INFO)[1].contains("loaded"));
}

#[test]
fn a_refusal_replaces_a_rejected_entry_but_not_one_that_came_meanwhile() {
    let store = Store::new(holding("unfit", &Dependencies::new()));
    reject_all(&store).1.refuse("it holds an address");
    assert_eq!(reject_all(&store).0, [""; 0]);

    store.flush(&unit());
    let [holder, other] = [(); 2].map(|()| reject_all(&store).1);
    other.save(b"sound".into(), &Dependencies::new());
    holder.refuse("it holds an address");
    assert_eq!(reject_all(&store).0, ["sound"]);
}

#[test]
fn dependencies_are_checked_in_the_order_recorded_and_only_up_to_the_first_change() {
    let mut dependencies = Dependencies::new();
    ["z", "m", "a"].iter().for_each(|name| dependencies.record(name, None));
    let store = Store::new(holding("code", &dependencies));
    let mut asked = Vec::new();
    let lookup = Search::new(&store, &unit(), &Inputs::new()).lookup_with(|name| {
        asked.push(name.to_owned());
        Ok((name != "z").then(|| Fingerprint::of("new")))
    });
    assert_eq!(pending(lookup).miss().to_string(), "m changed");
    assert_eq!(asked, ["z", "m"]);

    let unchecked = pending(store.lookup(&unit(), &Inputs::new()));
    assert!(matches!(unchecked.miss(), Miss::Unresolved(_)));
}

#[test]
fn only_inputs_that_are_fit_to_show_are_stored_and_logged() {
    let backend = MemoryBackend::new();
    let (store, events) = Events::of(Store::builder().local(backend.clone()));
    for n in ["1", "2"] {
        let inputs = Inputs::new().flags(n).shown("backend", n).code(format!("secret{n}"));
        let lookup = store.lookup(&unit(), &inputs.with("dsn", format!("secret{n}")));
        pending(lookup).save(Vec::new(), &Dependencies::new());
    }
    let changes = r#"backend changed from "1" to "2", code changed, dsn changed, flags changed from "1" to "2""#;
    assert_eq!(events.lines(Level::INFO)[1], format!("m.f: recompiled, {changes}"));
    for key in backend.list(unit().id(), usize::MAX).unwrap() {
        let record = backend.get(Address { unit: unit().id(), key }).unwrap().unwrap();
        assert!(!String::from_utf8_lossy(&record).contains("secret"));
    }
}
