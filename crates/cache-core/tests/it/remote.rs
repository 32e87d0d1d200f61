//! A remote: what is trusted from it, and what its trouble costs.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use jitkit_cache_core::*;
use jitkit_cache_remote::{Endpoint, Remote, Scheme, finish_uploads};
use twox_hash::XxHash3_128;

use crate::toy::{Events, Toy, base_address, reason, unit};

const URL: &str = "test://user:p%40ss@host/cache";

#[derive(Debug, Default)]
struct Server {
    records: MemoryBackend,
    gets: AtomicUsize,
    puts: AtomicUsize,
    is_down: AtomicBool,
    refuses_writes: AtomicBool,
    delay: Duration,
    /// Puts wait while a test holds it.
    gate: Mutex<()>,
}

impl Backend for Server {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.gets.fetch_add(1, SeqCst);
        thread::sleep(self.delay);
        match self.is_down.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Io, format!("{URL} says: p@ss is wrong"))),
            false => self.records.get(address),
        }
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        drop(self.gate.lock());
        self.puts.fetch_add(1, SeqCst);
        match self.refuses_writes.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Denied, "it is full")),
            false => self.records.put(address, record),
        }
    }

    fn remove(&self, address: Address<'_>) -> Result<(), Error> {
        self.records.remove(address)
    }

    fn list(&self, unit: &UnitId, limit: usize) -> Result<Vec<Key>, Error> {
        self.records.list(unit, limit)
    }
}

fn key(n: u8) -> Keyring {
    Keyring::new([n; 32])
}

fn connect(server: &Arc<Server>, endpoint: Endpoint, keyring: Keyring) -> StoreBuilder {
    let server = server.clone();
    let scheme = Scheme::new("test", move |_| Ok(server.clone()));
    let remote = Remote::open(&scheme, endpoint, keyring).unwrap();
    Store::builder().local(MemoryBackend::new()).remote(remote)
}

fn machine(server: &Arc<Server>, keyring: Keyring) -> (Store, Events) {
    Events::of(connect(server, Endpoint::new(URL), keyring))
}

fn run(store: &Store, source: &str) -> Origin {
    let origin = Toy::default().run(store, source);
    assert_eq!(finish_uploads(Duration::from_secs(60)), 0);
    origin
}

fn filled(source: &str) -> Arc<Server> {
    let server = Arc::default();
    run(&machine(&server, key(1)).0, source);
    server
}

#[test]
fn a_hit_takes_at_most_two_requests_and_is_kept_locally() {
    for (source, requests) in [("x", 1), ("rate", 2)] {
        let server = filled(source);
        let (store, events) = machine(&server, key(1));
        let before = (server.gets.load(SeqCst), server.puts.load(SeqCst));
        assert_eq!([run(&store, source), run(&store, source)], [Origin::Loaded, Origin::Loaded]);
        let after = (server.gets.load(SeqCst), server.puts.load(SeqCst));
        assert_eq!(after, (before.0 + requests, before.1));
        let from_afar = events.lines(Level::INFO).into_iter().map(|it| it.contains("the remote"));
        assert_eq!(from_afar.collect::<Vec<_>>(), [true, false]);
    }
}

#[test]
fn machines_add_their_sets_to_one_manifest() {
    let (server, toy) = (Arc::default(), Toy::default());
    let mut origins = ["1", "2", "1", "2"].into_iter().map(|rate| {
        toy.set("rate", rate);
        let origin = toy.run(&machine(&server, key(1)).0, "rate");
        finish_uploads(Duration::from_secs(60));
        origin == Origin::Loaded
    });
    assert_eq!([(); 4].map(|()| origins.next().unwrap()), [false, false, true, true]);
}

#[test]
fn no_altered_byte_of_an_entry_or_a_manifest_passes_even_with_its_checksum_mended() {
    let (server, unit) = (filled("rate"), unit());
    for key_of_record in server.list(unit.id(), usize::MAX).unwrap() {
        let address = Address { unit: unit.id(), key: key_of_record };
        let genuine = server.records.get(address).unwrap().unwrap().to_vec();
        let summed = genuine.len() - 24;
        for offset in 0..summed {
            let mut forged = genuine.clone();
            forged[offset] ^= 1;
            let checksum = XxHash3_128::oneshot(&forged[..summed]).to_le_bytes();
            forged[summed..][..16].copy_from_slice(&checksum);
            server.records.put(address, &forged).unwrap();
            let reader = connect(&server, Endpoint::new(URL).with_read_only(true), key(1));
            let (store, events) = Events::of(reader);
            let reason = reason(run(&store, "rate"));
            assert!(!reason.contains("metadata"), "byte {offset} was parsed: {reason}");
            assert_eq!(events.lines(Level::WARN).len(), 1, "byte {offset}");
        }
        server.records.put(address, &genuine).unwrap();
    }
}

#[test]
fn a_record_that_was_moved_or_never_signed_is_a_reported_miss_and_is_replaced() {
    let (server, unit) = (filled("x"), unit());
    let signed = server.records.get(base_address(&unit, "x")).unwrap().unwrap();
    server.records.put(base_address(&unit, "y"), &signed).unwrap();
    run(&Store::new(server.records.clone()), "z");
    for (source, why) in [("y", "it was altered or moved"), ("z", "it has no signature")] {
        let (store, events) = machine(&server, key(1));
        assert!(reason(run(&store, source)).ends_with(why));
        assert!(events.lines(Level::WARN)[0].contains(why));
        assert_eq!(run(&machine(&server, key(1)).0, source), Origin::Loaded);
    }
}

#[test]
fn keys_rotate_by_signing_with_one_and_accepting_several() {
    let server = filled("x");
    let (rotated, _) = machine(&server, key(2).accepting(&key(1)));
    assert_eq!(run(&rotated, "x"), Origin::Loaded);
    run(&rotated, "y");
    let (new_only, _) = machine(&server, key(2));
    assert_eq!(run(&new_only, "y"), Origin::Loaded);
    assert!(
        reason(run(&new_only, "x")).contains(&format!("signed by the key {}", key(1).signer()))
    );
}

#[test]
fn a_signature_of_version_1_stays_valid() {
    let (server, unit) = (Arc::<Server>::default(), unit());
    let keyring = Keyring::parse(include_bytes!("samples/v1-keys.txt")).unwrap();
    server.records.put(base_address(&unit, "x"), include_bytes!("samples/v1-signed.bin")).unwrap();
    assert_eq!(run(&machine(&server, keyring).0, "x"), Origin::Loaded);
}

#[test]
fn a_key_file_reads_however_it_was_saved_and_an_error_does_not_quote_it() {
    let keyring = key(1).accepting(&key(0xab));
    let messy = format!("\u{feff}# clé\n\n  {}", keyring.to_text().to_uppercase());
    let messy = messy.replace('\n', " # old\r\n");
    let utf16: Vec<u8> = messy.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [messy.as_bytes(), &utf16] {
        assert_eq!(Keyring::parse(file).unwrap().to_text(), keyring.to_text());
    }
    let error = Keyring::parse(&keyring.to_text().as_bytes()[..120]).unwrap_err().to_string();
    assert!(error.starts_with("line 2") && !error.contains("abab"), "{error}");
    assert!(Keyring::parse(b"# nothing").is_err());
    assert!(!format!("{keyring:?}").contains("abab"));
}

#[test]
fn a_read_only_remote_is_never_written_to_and_a_flush_leaves_any_alone() {
    let server = filled("x");
    let reader = connect(&server, Endpoint::new(URL).with_read_only(true), key(1)).build();
    assert_eq!(run(&reader, "x"), Origin::Loaded);
    run(&reader, "y");
    FunctionCache::new(machine(&server, key(1)).0, unit(), RawBytes).flush();
    assert_eq!(server.list(unit().id(), 9).unwrap(), [base_address(&unit(), "x").key]);
}

#[test]
fn a_compile_does_not_wait_for_its_upload() {
    let server = Arc::<Server>::default();
    let gate = server.gate.lock();
    Toy::default().run(&machine(&server, key(1)).0, "x");
    assert!(finish_uploads(Duration::from_millis(10)) > 0);
    drop(gate);
    assert_eq!((finish_uploads(Duration::from_secs(60)), server.puts.load(SeqCst)), (0, 1));
}

#[test]
fn a_remote_that_is_down_is_asked_once_and_warned_of_once_without_its_password() {
    let server = Arc::new(Server { is_down: true.into(), ..Server::default() });
    let (store, events) = machine(&server, key(1));
    assert_eq!(reason(run(&store, "x")), "first time");
    run(&store, "rate");
    assert_eq!(run(&store, "x"), Origin::Loaded);
    assert_eq!((server.gets.load(SeqCst), server.puts.load(SeqCst)), (1, 0));
    let warning = "m.f: going on without the remote: test://***@host/cache is left alone for 30s: \
                   test://***@host/cache says: *** is wrong";
    assert_eq!(events.lines(Level::WARN), [warning]);
}

#[test]
fn a_remote_that_refuses_writes_still_serves() {
    let server = filled("x");
    server.refuses_writes.store(true, SeqCst);
    let (store, events) = machine(&server, key(1));
    assert_eq!(["y", "z", "x"].map(|it| run(&store, it) == Origin::Loaded), [false, false, true]);
    assert_eq!((server.puts.load(SeqCst), events.lines(Level::WARN).len()), (2, 1));
}

#[test]
fn answers_that_each_come_just_in_time_add_up_to_a_failure() {
    let server = Arc::new(Server { delay: Duration::from_millis(15), ..Server::default() });
    let endpoint = Endpoint::new(URL).with_timeout(Duration::from_millis(20));
    let (store, events) = Events::of(connect(&server, endpoint, key(1)));
    (0..20).for_each(|n| drop(run(&store, &n.to_string())));
    assert!(server.gets.load(SeqCst) <= 2);
    assert!(matches!(&events.lines(Level::WARN)[..], [warning] if warning.contains("late")));
}

#[test]
fn a_url_is_shown_without_its_secrets_however_it_is_written() {
    for (url, shown) in [
        ("redis://host:6379/2?ttl=1d", "redis://host:6379/2"),
        ("redis://[::1]:6379", "redis://[::1]:6379"),
        ("file:///mnt/a@b", "file:///mnt/a@b"),
        ("redis://:secret@host", "redis://***@host"),
        ("redis:///:secret@host", "redis://***@host"),
        ("redis://secret@host", "redis://***@host"),
        ("redis://u:se/c#r@et@host/0", "redis://***@host/0"),
        ("redis://host?password=se@cret", "redis://***"),
        ("redis://user:secret", "redis://***"),
        ("user:secret@host", "***"),
    ] {
        assert_eq!(format!("{:?}", Endpoint::new(url)), format!("Endpoint({shown})"));
    }
}
