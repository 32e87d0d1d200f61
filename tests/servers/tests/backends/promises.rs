//! What every backend promises, each as a function of the way to open one.

use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache::{
    Backend, Endpoint, ErrorKind, Inputs, Keyring, Remote, Scheme, Store, Unit, finish_uploads,
};
use jitkit_test_servers::{Pace, Relay};

use crate::record::{address, assert_fails, assert_round_trip, get, large, put};
use crate::toy::Toy;

/// For tests that should meet no timeout, however busy the machine.
pub(crate) const PATIENT: Duration = Duration::from_secs(30);
const HASTY: Duration = Duration::from_millis(500);

/// Opens a backend for the server at a port, on the terms that the second argument adds.
pub(crate) type Open<B> = fn(u16, &dyn Fn(Endpoint) -> Endpoint) -> B;

pub(crate) fn as_is(endpoint: Endpoint) -> Endpoint {
    endpoint
}

pub(crate) fn a_slow_server_costs_one_timeout<B: Backend>(port: u16, open: Open<B>) {
    // At the lowest rate allowed, this record could take 16 seconds.
    put(&open(port, &as_is), &large(4 << 20)).unwrap();
    for pace in [Pace::Silent, Pace::Trickle] {
        let relay = Relay::to(port);
        relay.set(pace);
        let (backend, started) = (open(relay.port(), &|it| it.with_timeout(HASTY)), Instant::now());
        assert_fails(get(&backend), ErrorKind::Io, "within 500");
        assert!(started.elapsed() < 16 * HASTY, "{pace:?} took {:?}", started.elapsed());
        assert_eq!(relay.connections(), 1, "{pace:?} led to a retry");
    }
}

pub(crate) fn a_read_only_endpoint_changes_nothing<B: Backend>(port: u16, open: Open<B>) {
    put(&open(port, &as_is), b"record").unwrap();
    let reader = open(port, &|it| it.with_read_only(true));
    assert_fails(put(&reader, b"other"), ErrorKind::Denied, "read-only");
    assert_fails(reader.remove(address()), ErrorKind::Denied, "read-only");
    assert_eq!(get(&reader).unwrap().unwrap(), b"record");
}

pub(crate) fn a_large_record_gets_more_than_one_timeout<B: Backend>(port: u16, open: Open<B>) {
    let (relay, timeout) = (Relay::to(port), Duration::from_secs(2));
    relay.set(Pace::Slow);
    let (backend, started) = (open(relay.port(), &|it| it.with_timeout(timeout)), Instant::now());
    assert_round_trip(&backend, &large(3 << 20));
    assert!(started.elapsed() > 2 * timeout, "the relay was too fast to show it");
}

pub(crate) fn an_upload_holds_up_no_read<B: Backend>(port: u16, open: Open<B>) {
    let relay = Relay::to(port);
    relay.set(Pace::Slow);
    let backend = open(relay.port(), &as_is);
    thread::scope(|scope| {
        let upload = scope.spawn(|| put(&backend, &large(4 << 20)));
        while relay.connections() == 0 && !upload.is_finished() {
            thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(get(&backend), Ok(None));
        assert!(!upload.is_finished());
        upload.join().unwrap().unwrap();
    });
}

pub(crate) fn a_hit_takes_two_round_trips_at_most<B: Backend + 'static>(port: u16, open: Open<B>) {
    let relay = Relay::to(port);
    let port = relay.port();
    let scheme = Scheme::new("test", move |_| Ok(open(port, &as_is)));
    // A busy test machine must not pass for a slow server.
    let endpoint = Endpoint::new("test://").with_timeout(PATIENT);
    let remote = Remote::open(&scheme, endpoint, Keyring::ed25519([7; 32])).unwrap();
    let store = Store::builder().remote(remote).build();

    for (name, globals, round_trips) in [("leaf", &[][..], 1), ("caller", &["rate"], 2)] {
        let (toy, unit) = (Toy::with_rate(Some("10")), Unit::new("tests", "module", name));
        let is_hit = || toy.is_hit(store.clone(), unit.clone(), &Inputs::new(), globals, b"code");
        assert!(!is_hit());
        assert_eq!(finish_uploads(PATIENT), 0);
        let (before, connections) = (relay.round_trips(), relay.connections());
        assert!(is_hit());
        assert_eq!(
            (relay.round_trips() - before, relay.connections()),
            (round_trips, connections),
            "{name}"
        );
    }
}
