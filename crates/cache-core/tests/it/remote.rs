//! A remote: what is trusted from it, and what its trouble costs.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache_core::*;
use jitkit_cache_remote::{Endpoint, Remote, Scheme, finish_uploads, save_itineraries};

use crate::toy::{Events, Toy, base_address, reason, unit};

const URL: &str = "test://user:p%40ss@host/cache";

#[derive(Debug, Default)]
struct Server {
    records: MemoryBackend,
    gets: AtomicUsize,
    puts: AtomicUsize,
    is_down: AtomicBool,
    refuses_writes: AtomicBool,
    /// How many more puts are answered with "busy".
    busy_puts: AtomicUsize,
    /// A record that cannot be read until it is replaced.
    archived: Mutex<Option<Key>>,
    delay: Duration,
    gets_under_way: AtomicUsize,
    most_gets_at_once: AtomicUsize,
    /// Puts of `gated_len` bytes or more wait while a test holds it.
    gate: Mutex<()>,
    gated_len: usize,
}

impl Backend for Server {
    fn get(&self, address: Address<'_>) -> Result<Option<Blob>, Error> {
        self.gets.fetch_add(1, SeqCst);
        self.most_gets_at_once.fetch_max(self.gets_under_way.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(self.delay);
        self.gets_under_way.fetch_sub(1, SeqCst);
        if *self.archived.lock().unwrap() == Some(address.key) {
            return Err(Error::new(ErrorKind::Denied, "it is archived"));
        }
        match self.is_down.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Io, format!("{URL} is down"))),
            false => self.records.get(address),
        }
    }

    fn put(&self, address: Address<'_>, record: &[u8]) -> Result<(), Error> {
        if record.len() >= self.gated_len {
            drop(self.gate.lock());
        }
        self.puts.fetch_add(1, SeqCst);
        if self.busy_puts.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
            return Err(Error::new(ErrorKind::Busy, "slow down"));
        }
        self.archived.lock().unwrap().take_if(|key| *key == address.key);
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
    Keyring::ed25519([n; 32])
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
        let from_afar =
            events.lines(Level::INFO).into_iter().map(|line| line.contains("the remote"));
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
fn no_altered_byte_of_an_entry_or_a_manifest_passes() {
    let (server, unit) = (filled("rate"), unit());
    for key_of_record in server.list(unit.id(), usize::MAX).unwrap() {
        let address = Address { unit: unit.id(), key: key_of_record };
        let genuine = server.records.get(address).unwrap().unwrap().to_vec();
        // The last bytes are the version and the magic.
        for offset in 0..genuine.len() - 8 {
            let mut forged = genuine.clone();
            forged[offset] ^= 1;
            server.records.put(address, &forged).unwrap();
            let reader = connect(&server, Endpoint::new(URL).with_read_only(true), key(1));
            let (store, events) = Events::of(reader);
            let reason = reason(run(&store, "rate"));
            assert!(reason.contains("not trusted"), "byte {offset} was unpacked: {reason}");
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
        reason(run(&new_only, "x"))
            .contains(&format!("signed by the key {}", key(1).signer().unwrap()))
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
fn a_parcel_of_version_2_stays_valid() {
    let (server, unit) = (Arc::<Server>::default(), unit());
    let secret = Keyring::parse(include_bytes!("samples/v2-secret-key.txt")).unwrap();
    let public = Keyring::parse(include_bytes!("samples/v2-public-key.txt")).unwrap();
    assert_eq!(secret.public().unwrap().to_text(), public.to_text());
    server.records.put(base_address(&unit, "x"), include_bytes!("samples/v2-parcel.bin")).unwrap();
    assert_eq!(run(&machine(&server, public).0, "x"), Origin::Loaded);
}

#[test]
fn a_key_file_reads_however_it_was_saved_and_an_error_does_not_quote_it() {
    let keyring = Keyring::new([1; 32]).accepting(&key(0xab));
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
fn a_remote_that_is_down_is_left_alone_and_warned_of_once_without_its_password() {
    let server = Arc::new(Server { is_down: true.into(), ..Server::default() });
    let (store, events) = machine(&server, key(1));
    assert_eq!(reason(run(&store, "x")), "first time");
    run(&store, "rate");
    assert_eq!(run(&store, "x"), Origin::Loaded);
    // The second asks whether the fault is that one record's.
    assert_eq!((server.gets.load(SeqCst), server.puts.load(SeqCst)), (2, 0));
    let warning = "m.f: going on without the remote: test://***@host/cache is left alone for 30s: \
                   test://***@host/cache is down";
    assert_eq!(events.lines(Level::WARN), [warning]);
}

#[test]
fn a_remote_that_refuses_writes_still_serves() {
    let server = filled("x");
    server.refuses_writes.store(true, SeqCst);
    let (store, events) = machine(&server, key(1));
    assert!((0..10).all(|n| run(&store, &n.to_string()) != Origin::Loaded));
    assert_eq!(run(&store, "x"), Origin::Loaded);
    assert_eq!((server.puts.load(SeqCst), events.lines(Level::WARN).len()), (1 + 3, 1));
}

#[test]
fn a_server_that_is_busy_for_a_moment_loses_no_upload() {
    let server = Arc::new(Server { busy_puts: 4.into(), ..Server::default() });
    let (store, events) = machine(&server, key(1));
    run(&store, "rate");
    assert_eq!(events.lines(Level::WARN), [""; 0]);
    assert_eq!(run(&machine(&server, key(1)).0, "rate"), Origin::Loaded);
}

#[test]
fn one_unreadable_record_costs_one_compile_and_is_replaced() {
    let server = filled("x");
    run(&machine(&server, key(1)).0, "y");
    *server.archived.lock().unwrap() = Some(base_address(&unit(), "x").key);
    for is_loaded in [[false, true], [true, true]] {
        let (store, _) = machine(&server, key(1));
        assert_eq!(["x", "y"].map(|source| run(&store, source) == Origin::Loaded), is_loaded);
    }
}

#[test]
fn small_entries_do_not_wait_behind_large_ones() {
    let server = Arc::new(Server { gated_len: 10_000, ..Server::default() });
    let (gate, (store, _)) = (server.gate.lock(), machine(&server, key(1)));
    let cache = FunctionCache::new(store, unit(), RawBytes);
    for (n, len) in [5 << 20; 10].into_iter().chain([100; 30]).enumerate() {
        cache.save_overload(&Inputs::new().code(n.to_string()), &Overload::new(vec![0; len]));
    }
    let started = Instant::now();
    while server.puts.load(SeqCst) < 30 {
        assert!(started.elapsed() < Duration::from_secs(60), "they wait");
        thread::sleep(Duration::from_millis(1));
    }
    drop(gate);
    assert_eq!((finish_uploads(Duration::from_secs(60)), server.puts.load(SeqCst)), (0, 40));
}

#[test]
fn a_public_key_loads_and_never_writes() {
    let (server, public) = (filled("x"), key(1).public().unwrap());
    assert!(public.signer().is_none() && public.sign("anything", &[]).is_none());
    let (store, events) = machine(&server, public.clone());
    assert_eq!(["x", "y"].map(|source| run(&store, source) == Origin::Loaded), [true, false]);
    assert_eq!((server.puts.load(SeqCst), events.lines(Level::WARN).len()), (1, 0));

    // Its bytes are no secret, and must not pass for a symmetric key under its id.
    let bytes = Key::from_hex(public.to_text().trim().split_once(':').unwrap().1).unwrap();
    let forged = Keyring::new(*bytes.as_bytes()).sign("purpose", &[b"code"]).unwrap();
    let forged = Signature { key: public.ids().next().unwrap(), ..forged };
    assert_eq!(public.verify("purpose", &[b"code"], &forged), Err(Forgery::Mismatch));
}

#[test]
fn a_record_travels_compressed_and_is_kept_as_it_was() {
    let (server, source, unit) = (Arc::<Server>::default(), "1 + ".repeat(10_000), unit());
    run(&machine(&server, Keyring::new([1; 32])).0, &source);
    let (local, address) = (MemoryBackend::new(), base_address(&unit, &source));
    let reader = connect(&server, Endpoint::new(URL), Keyring::new([1; 32])).local(local.clone());
    assert_eq!(run(&reader.build(), &source), Origin::Loaded);
    assert!(server.records.get(address).unwrap().unwrap().len() < 1_000);
    assert!(local.get(address).unwrap().unwrap().starts_with(source.as_bytes()));
}

#[test]
fn a_signed_parcel_is_unpacked_only_within_the_limit_and_to_its_stated_length() {
    let (server, unit) = (Arc::<Server>::default(), unit());
    let address = base_address(&unit, "x");
    for (len, why) in [((4 << 30) + 1, "limit of 4 GiB"), (1 << 30, "states"), (9, "states")] {
        let signed = [&b"\x40code"[..], &u64::to_le_bytes(len), &[1]].concat();
        let signature = key(1).sign("jitkit parcel signature", &[&signed, address.key.as_bytes()]);
        let Signature { key: id, bytes } = signature.unwrap();
        server
            .records
            .put(address, &[&signed[..], &id.0, &bytes, b"\x02\0JITKIT"].concat())
            .unwrap();
        assert!(reason(run(&machine(&server, key(1)).0, "x")).contains(why));
    }
}

#[test]
fn what_an_earlier_run_used_is_fetched_side_by_side_and_once() {
    let server = Arc::new(Server { delay: Duration::from_millis(10), ..Server::default() });
    let run_program = || {
        let shared = server.clone();
        let scheme = Scheme::new("test", move |_| Ok(shared.clone()));
        let endpoint = Endpoint::new(URL).with_timeout(Duration::from_secs(60));
        let remote = Remote::open(&scheme, endpoint, key(1)).unwrap().fetching_ahead();
        let store = Store::builder().local(MemoryBackend::new()).remote(remote).build();
        let loaded =
            (0..40).filter(|n| Toy::default().run(&store, &format!("rate {n}")) == Origin::Loaded);
        let loaded = loaded.count();
        save_itineraries();
        assert_eq!(finish_uploads(Duration::from_secs(60)), 0);
        [
            loaded,
            server.gets.swap(0, SeqCst),
            server.puts.swap(0, SeqCst),
            server.most_gets_at_once.swap(0, SeqCst),
        ]
    };
    assert_eq!(run_program()[0], 0);
    let [loaded, gets, puts, at_once] = run_program();
    assert_eq!([loaded, gets, puts], [40, 2 * 40 + 1, 0]);
    assert!(at_once > 2, "{at_once}");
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
fn a_push_waits_for_answers_that_a_compile_would_not() {
    let (local, unit) = (MemoryBackend::new(), unit());
    (0..20).for_each(|n| drop(run(&Store::new(local.clone()), &n.to_string())));
    let server = Arc::new(Server { delay: Duration::from_millis(15), ..Server::default() });
    let endpoint = Endpoint::new(URL).with_timeout(Duration::from_millis(20));
    let store = connect(&server, endpoint, key(1)).local(local).build();
    (0..20).for_each(|n| assert_eq!(store.push(base_address(&unit, &n.to_string())), Ok(true)));
}
