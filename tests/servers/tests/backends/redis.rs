//! `redis://` and `rediss://`.

use std::io::{self, Read};
use std::thread;
use std::time::Duration;

use jitkit_cache::{Backend, Endpoint, ErrorKind, Keyring, Settings, conformance};
use jitkit_cache_redis::RedisBackend;
use jitkit_test_servers::{Pace, Redis, Relay};
use redis::FromRedisValue;

use crate::impostor;
use crate::promises::{self, PATIENT, as_is};
use crate::record::{address, assert_fails, assert_round_trip, get, large, put};

const DAY: i64 = 86_400;

pub(crate) fn open(url: &str) -> RedisBackend {
    RedisBackend::open(&Endpoint::new(url).with_timeout(PATIENT)).unwrap()
}

/// With an expiry, which is the most that a get has to do.
fn at_port(port: u16, terms: &dyn Fn(Endpoint) -> Endpoint) -> RedisBackend {
    let endpoint = Endpoint::new(format!("redis://127.0.0.1:{port}?ttl=1d"));
    RedisBackend::open(&terms(endpoint.with_timeout(PATIENT))).unwrap()
}

fn log_in(server: &Redis, credentials: &str) -> RedisBackend {
    open(&format!("redis://{credentials}@127.0.0.1:{}?ttl=1d", server.port()))
}

/// Asks through the redis crate's own client.
pub(crate) fn ask<T: FromRedisValue>(url: &str, command: &str) -> T {
    let mut connection = redis::Client::open(url).unwrap().get_connection().unwrap();
    redis::Cmd::new().arg(Vec::from_iter(command.split(' '))).query(&mut connection).unwrap()
}

#[test]
fn it_conforms() {
    let Some(server) = Redis::start() else { return };
    conformance::check(open(&server.url()));
}

#[test]
fn it_conforms_over_tls() {
    let Some(server) = Redis::start_tls() else { return };
    conformance::check(open(&server.url()));
}

#[test]
fn a_server_that_cannot_prove_its_name_is_refused() {
    let (Some(server), Some(other)) = (Redis::start_tls(), Redis::start_tls()) else { return };
    for (host, trusted, advice) in
        [("127.0.0.1", &other, "`ca_file` must hold"), ("localhost", &server, "a name that its")]
    {
        let url =
            format!("rediss://{host}:{}?ca_file={}", server.port(), trusted.ca_file().display());
        assert_fails(get(&open(&url)), ErrorKind::Io, advice);
    }
    assert_fails(get(&open(&format!("{}.gone", server.url()))), ErrorKind::Invalid, ".crt.gone");
    assert_fails(get(&at_port(server.port(), &as_is)), ErrorKind::Io, "`rediss://`");
}

#[test]
fn only_the_right_password_gets_in_and_none_is_shown() {
    let Some(server) = Redis::start_with("--requirepass open/sesame") else { return };
    assert_round_trip(&log_in(&server, ":open%2Fsesame"), b"record");
    assert!(!format!("{:?}", log_in(&server, ":open%2Fsesame")).contains("sesame"));

    let wrong = assert_fails(get(&log_in(&server, ":barley")), ErrorKind::Denied, "WRONGPASS");
    assert!(!wrong.contains("barley"), "{wrong}");
    let stranger = open(&server.url());
    assert_fails(get(&stranger), ErrorKind::Denied, "give the password");
    assert_fails(put(&stranger, &large(16 << 20)), ErrorKind::Denied, "give the password");
}

#[test]
fn a_user_who_may_only_get_has_hits() {
    let users =
        "--user ci on >one ~jitkit:* +get +set +del +pexpire --user dev on >two ~jitkit:* +get";
    let Some(server) = Redis::start_with(users) else { return };
    assert_round_trip(&log_in(&server, "ci:one"), b"record");
    let reader = log_in(&server, "dev:two");
    assert_eq!(get(&reader).unwrap().unwrap(), b"record");
    assert_fails(put(&reader, b"other"), ErrorKind::Denied, "NOPERM");
}

#[test]
fn databases_and_prefixes_are_kept_apart() {
    let Some(server) = Redis::start() else { return };
    let url = |rest: &str| format!("{}/{rest}", server.url());
    put(&open(&url("3?prefix=[a]:")), b"record").unwrap();
    assert_eq!(ask::<Vec<String>>(&url("3"), "KEYS *"), [format!("[a]:{}", address())]);
    for (rest, count) in [("3?prefix=[a]:", 1), ("0?prefix=[a]:", 0), ("3?prefix=*", 0)] {
        assert_eq!(open(&url(rest)).list(address().unit, 9).unwrap().len(), count, "{rest}");
    }
    assert_fails(put(&open(&url("99")), b"record"), ErrorKind::Invalid, "database number");
    assert_eq!(ask::<u64>(&url("0"), "DBSIZE"), 0);
}

#[test]
fn a_hit_renews_the_expiry_unless_it_is_read_only() {
    let Some(server) = Redis::start() else { return };
    let ttl = || ask::<i64>(&server.url(), &format!("TTL jitkit:{}", address()));
    put(&open(&server.url()), b"record").unwrap();
    assert_eq!(ttl(), -1);
    put(&open(&format!("{}?ttl=1h", server.url())), b"record").unwrap();
    get(&at_port(server.port(), &|it| it.with_read_only(true))).unwrap();
    assert!((3_000..=3_600).contains(&ttl()));
    get(&at_port(server.port(), &as_is)).unwrap();
    assert!((DAY - 600..=DAY).contains(&ttl()));
}

#[test]
fn a_full_server_and_a_replica_refuse_writes_and_still_serve() {
    let (Some(server), Some(primary)) = (Redis::start(), Redis::start()) else { return };
    let backend = at_port(server.port(), &as_is);
    put(&backend, b"record").unwrap();
    ask::<()>(&server.url(), "CONFIG SET maxmemory 1");
    assert_fails(put(&backend, b"other"), ErrorKind::Io, "allkeys-lru");
    assert_eq!(get(&backend).unwrap().unwrap(), b"record");

    ask::<()>(&server.url(), "CONFIG SET maxmemory 0");
    ask::<()>(&server.url(), &format!("REPLICAOF 127.0.0.1 {}", primary.port()));
    assert_fails(put(&backend, b"other"), ErrorKind::Denied, "name the primary");
    get(&backend).unwrap();
}

#[test]
fn a_record_over_a_limit_is_too_large() {
    let Some(server) = Redis::start_with("--proto-max-bulk-len 1mb") else { return };
    let backend = open(&server.url());
    assert_fails(put(&backend, &vec![0; (512 << 20) + 1]), ErrorKind::TooLarge, "512 MiB");
    assert_fails(put(&backend, &large(16 << 20)), ErrorKind::TooLarge, "proto-max-bulk-len");
    assert_round_trip(&backend, b"record");
}

#[test]
fn no_upload_is_large_enough_to_empty_the_server() {
    let settings =
        "--maxmemory 32mb --maxmemory-policy allkeys-lru --user ci on nopass ~* +get +set";
    let Some(server) = Redis::start_with(settings) else { return };
    let backend = open(&server.url());
    assert_round_trip(&backend, &large(7 << 20));
    let capped = open(&format!("{}?max_record=1M", server.url()));
    for (backend, reason) in
        [(backend, "`maxmemory`"), (log_in(&server, "ci:"), "`INFO`"), (capped, "`max_record`")]
    {
        assert_fails(put(&backend, &large(9 << 20)), ErrorKind::TooLarge, reason);
        assert_eq!(get(&backend).unwrap().unwrap().len(), 7 << 20);
    }
}

#[test]
fn a_listing_of_a_huge_database_gives_up() {
    let Some(server) = Redis::start_with("--enable-debug-command local") else { return };
    ask::<()>(&server.url(), "DEBUG POPULATE 500000");
    let hasty = at_port(server.port(), &|it| it.with_timeout(Duration::from_millis(5)));
    let error = hasty.list(address().unit, 9).unwrap_err().to_string();
    // The time may run out between two steps of the scan, or during one.
    assert!(error.contains("too large to list") || error.contains("within 5"), "{error}");
}

#[test]
fn a_restart_goes_unnoticed_and_a_killed_server_is_an_error() {
    for start in [Redis::start, Redis::start_tls] {
        let Some(mut server) = start() else { return };
        let backend = open(&server.url());
        put(&backend, b"record").unwrap();
        server.restart();
        assert_eq!(get(&backend), Ok(None));
        server.kill();
        assert_fails(get(&backend), ErrorKind::Io, "cannot reach");
    }
}

#[test]
fn settings_know_both_schemes() {
    for scheme in ["redis", "rediss"] {
        let settings = Settings::new().keyring(Keyring::new([7; 32]));
        let error = settings.remote(format!("{scheme}://127.0.0.1?tll=1d")).check().unwrap_err();
        assert!(error.to_string().contains("`tll` is no option"), "{error}");
    }
}

#[test]
fn an_endless_answer_is_cut_off_at_the_limit() {
    let port = impostor::answering(b"$99999999999\r\n".chain(io::repeat(0)));
    assert_fails(get(&at_port(port, &as_is)), ErrorKind::TooLarge, "limit");
}

#[test]
fn a_server_gains_no_time_by_announcing_a_large_record() {
    let port = impostor::answering(&b"$536870912\r\n"[..]);
    let backend = at_port(port, &|it| it.with_timeout(Duration::from_millis(500)));
    assert_fails(get(&backend), ErrorKind::Io, "within 500");
}

#[test]
fn another_kind_of_server_is_told_from_redis() {
    let port = impostor::answering(&b"HTTP/1.1 400 Bad Request\r\n\r\n"[..]);
    assert_fails(get(&at_port(port, &as_is)), ErrorKind::Io, "not Redis's");
}

#[test]
fn the_timeout_covers_the_handshake_and_the_login() {
    let Some(server) = Redis::start_tls() else { return };
    let relay = Relay::to(server.port());
    relay.set(Pace::Silent);
    let tls = format!("rediss://127.0.0.1:{}?ca_file={}", relay.port(), server.ca_file().display());
    for url in [tls, format!("redis://:secret@127.0.0.1:{}", impostor::answering(io::empty()))] {
        let endpoint = Endpoint::new(url).with_timeout(Duration::from_millis(500));
        let error =
            assert_fails(get(&RedisBackend::open(&endpoint).unwrap()), ErrorKind::Io, "within 500");
        assert!(error.contains("connecting and logging in"), "{error}");
    }
}

#[test]
fn more_threads_than_connections_all_get_their_answers() {
    let Some(server) = Redis::start() else { return };
    let (backend, record) = (open(&server.url()), large(100_000));
    thread::scope(|scope| {
        for _ in 0..100 {
            scope.spawn(|| (0..20).for_each(|_| assert_round_trip(&backend, &record)));
        }
    });
}

#[test]
fn it_works_inside_a_tokio_runtime() {
    let Some(server) = Redis::start() else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { assert_round_trip(&open(&server.url()), b"record") });
}

#[test]
fn a_slow_server_costs_one_timeout() {
    let Some(server) = Redis::start() else { return };
    promises::a_slow_server_costs_one_timeout(server.port(), at_port);
}

#[test]
fn a_large_record_gets_more_than_one_timeout() {
    let Some(server) = Redis::start() else { return };
    promises::a_large_record_gets_more_than_one_timeout(server.port(), at_port);
}

#[test]
fn an_upload_holds_up_no_read() {
    let Some(server) = Redis::start() else { return };
    promises::an_upload_holds_up_no_read(server.port(), at_port);
}

#[test]
fn a_read_only_endpoint_changes_nothing() {
    let Some(server) = Redis::start() else { return };
    promises::a_read_only_endpoint_changes_nothing(server.port(), at_port);
}

#[test]
fn a_hit_takes_two_round_trips_at_most() {
    let Some(server) = Redis::start() else { return };
    promises::a_hit_takes_two_round_trips_at_most(server.port(), at_port);
}
