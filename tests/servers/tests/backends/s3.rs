//! `s3://`.

use std::fs;

use jitkit_cache::{Backend, Endpoint, ErrorKind, Keyring, Settings, conformance};
use jitkit_cache_s3::S3Backend;
use jitkit_test_servers::{Minio, Pace, Relay};

use crate::impostor;
use crate::promises::{self, PATIENT, as_is};
use crate::record::{address, assert_fails, assert_round_trip, get, large, put};

fn open(server: &Minio, url: &str, changes: &[(&'static str, &str)]) -> S3Backend {
    let changes = changes.iter().map(|&(name, value)| (name, value.into()));
    let variables = server.variables().into_iter().chain(changes);
    S3Backend::open_with(&Endpoint::new(url).with_timeout(PATIENT), variables).unwrap()
}

fn at_port(port: u16, terms: &dyn Fn(Endpoint) -> Endpoint) -> S3Backend {
    let endpoint =
        Endpoint::new(format!("s3://{}?endpoint=http://127.0.0.1:{port}", Minio::BUCKET));
    S3Backend::open_with(&terms(endpoint.with_timeout(PATIENT)), Minio::CREDENTIALS).unwrap()
}

/// The suite's listing takes two pages.
#[test]
fn it_conforms() {
    let Some(server) = Minio::start() else { return };
    conformance::check(open(&server, &server.url(), &[]));
}

#[test]
fn https_needs_a_trusted_certificate() {
    let (Some(server), Some(other)) = (Minio::start_tls(), Minio::start_tls()) else { return };
    assert_round_trip(&open(&server, &server.url(), &[]), b"record");
    let (name, bundle) = other.variables().into_iter().find(|it| it.0 == "AWS_CA_BUNDLE").unwrap();
    let doubter = open(&server, &server.url(), &[(name, &bundle)]);
    assert_fails(get(&doubter), ErrorKind::Io, "AWS_CA_BUNDLE");
}

#[test]
fn wrong_keys_and_a_missing_bucket_are_errors_and_not_misses() {
    let Some(server) = Minio::start() else { return };
    let guesser = open(&server, &server.url(), &[("AWS_SECRET_ACCESS_KEY", "barley")]);
    let wrong = assert_fails(get(&guesser), ErrorKind::Denied, "check AWS_ACCESS_KEY_ID");
    assert!(!format!("{wrong} {guesser:?}").contains("barley"));
    let stranger = open(&server, &server.url(), &[("AWS_SKIP_SIGNATURE", "true")]);
    assert_fails(get(&stranger), ErrorKind::Denied, "s3:GetObject");

    let lost = open(&server, "s3://no-such-bucket", &[]);
    assert_fails(get(&lost), ErrorKind::Invalid, "create the bucket");
    assert_fails(put(&lost, b"record"), ErrorKind::Invalid, "create the bucket");
    assert_fails(lost.remove(address()), ErrorKind::Invalid, "create the bucket");
    assert_fails(lost.list(address().unit, 1), ErrorKind::Invalid, "create the bucket");
}

#[test]
fn prefixes_are_kept_apart() {
    let Some(server) = Minio::start() else { return };
    put(&open(&server, "s3://builds/my%20team/a", &[]), b"record").unwrap();
    assert!(server.data().join(format!("builds/my team/a/{}", address())).exists());
    assert_eq!(get(&open(&server, "s3://builds/my%20team/b", &[])), Ok(None));
}

#[test]
fn a_large_record_goes_in_parts_and_a_failure_leaves_none_behind() {
    let Some(server) = Minio::start() else { return };
    let (relay, record) = (Relay::to(server.port()), large((16 << 20) + 1));
    let backend = at_port(relay.port(), &as_is);
    assert_round_trip(&backend, &record);
    // One to begin, three parts, one to end, and the get.
    assert_eq!(relay.round_trips(), 6);

    relay.set(Pace::CutAfter(1 << 20));
    assert_fails(put(&backend, &large(9 << 20)), ErrorKind::Io, "");
    let objects = fs::read_dir(server.data().join(".minio.sys/multipart")).unwrap();
    let uploads = objects.flat_map(|object| fs::read_dir(object.unwrap().path()).unwrap());
    assert_eq!(uploads.count(), 0);
    assert!(get(&backend).unwrap() == Some(record));
}

#[test]
fn a_restart_goes_unnoticed_and_a_killed_server_is_an_error() {
    let Some(mut server) = Minio::start() else { return };
    let backend = open(&server, &server.url(), &[]);
    put(&backend, b"record").unwrap();
    server.restart();
    assert_eq!(get(&backend).unwrap().unwrap(), b"record");
    server.kill();
    assert_fails(get(&backend), ErrorKind::Io, "refused");
}

#[test]
fn settings_know_the_scheme() {
    let settings = Settings::new().keyring(Keyring::new([7; 32])).remote("s3://builds?reigon=x");
    let error = settings.check().unwrap_err();
    assert!(error.to_string().contains("`reigon` is no option"), "{error}");
}

#[test]
fn a_huge_answer_is_refused_unread() {
    let head = "HTTP/1.1 200 OK\r\nContent-Length: 4294967297\r\nETag: \"0\"\r\n\r\n";
    let backend = at_port(impostor::answering(head.as_bytes()), &as_is);
    assert_fails(get(&backend), ErrorKind::TooLarge, "limit");
}

#[test]
fn a_slow_server_costs_one_timeout() {
    let Some(server) = Minio::start() else { return };
    promises::a_slow_server_costs_one_timeout(server.port(), at_port);
}

#[test]
fn a_large_record_gets_more_than_one_timeout() {
    let Some(server) = Minio::start() else { return };
    promises::a_large_record_gets_more_than_one_timeout(server.port(), at_port);
}

#[test]
fn an_upload_holds_up_no_read() {
    let Some(server) = Minio::start() else { return };
    promises::an_upload_holds_up_no_read(server.port(), at_port);
}

#[test]
fn a_read_only_endpoint_changes_nothing() {
    let Some(server) = Minio::start() else { return };
    promises::a_read_only_endpoint_changes_nothing(server.port(), at_port);
}

#[test]
fn a_hit_takes_two_round_trips_at_most() {
    let Some(server) = Minio::start() else { return };
    promises::a_hit_takes_two_round_trips_at_most(server.port(), at_port);
}

#[test]
fn it_works_inside_a_tokio_runtime() {
    let Some(server) = Minio::start() else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { assert_round_trip(&at_port(server.port(), &as_is), b"record") });
}
