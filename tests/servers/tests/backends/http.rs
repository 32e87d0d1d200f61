//! `http://` and `https://`.

use std::sync::Arc;

use jitkit_cache::conformance::{RULES, Rule};
use jitkit_cache::{Backend, Endpoint, ErrorKind, conformance};
use jitkit_cache_http::HttpBackend;
use jitkit_test_servers::Web;

use crate::impostor;
use crate::promises::{self, PATIENT, as_is};
use crate::record::{address, assert_fails, assert_round_trip, get, large, put};

fn open(url: &str) -> HttpBackend {
    HttpBackend::open(&Endpoint::new(url).with_timeout(PATIENT)).unwrap()
}

fn at_port(port: u16, terms: &dyn Fn(Endpoint) -> Endpoint) -> HttpBackend {
    let endpoint = Endpoint::new(format!("http://127.0.0.1:{port}"));
    HttpBackend::open(&terms(endpoint.with_timeout(PATIENT))).unwrap()
}

fn writable() -> Option<Web> {
    Web::nginx(&format!("{} create_full_put_path on;", Web::WRITABLE))
}

#[test]
fn nginx_conforms_whether_or_not_it_makes_the_folders() {
    let (Some(makes), Some(asks)) = (writable(), Web::nginx_tls(Web::WRITABLE)) else { return };
    [makes, asks].iter().for_each(|server| conformance::check(open(&server.url())));
}

#[test]
fn rclone_serves_and_wants_its_password() {
    let Some(server) = Web::rclone("--user ci --pass open/sesame") else { return };
    let url = |login: &str| server.url().replace("://", &format!("://{login}@"));
    let backend: Arc<dyn Backend> = Arc::new(open(&url("ci:open%2Fsesame")));
    // It overwrites a file in place, and HTTP has no listing and no locks.
    let applies =
        |rule: &&Rule| !["partial", "listing", "lock"].iter().any(|it| rule.name.contains(it));
    RULES.iter().filter(applies).for_each(|rule| rule.check(&backend).expect(rule.name));
    assert_fails(get(&open(&url("ci:barley"))), ErrorKind::Denied, "needs a password");
}

#[test]
fn a_token_comes_from_the_url_or_from_a_file_that_may_change() {
    let guard = r#"if ($http_authorization != "Bearer a.b=") { return 401; }"#;
    let Some(server) = Web::nginx(&format!("{} {guard}", Web::WRITABLE)) else { return };
    assert_round_trip(&open(&format!("{}?token=a.b=", server.url())), b"record");

    let file = server.data().join("token");
    let backend = open(&format!("{}?token_file={}", server.url(), file.display()));
    assert_fails(get(&backend), ErrorKind::Io, "`token_file`");
    std::fs::write(&file, "expired").unwrap();
    assert_fails(get(&backend), ErrorKind::Denied, "token");
    std::fs::write(&file, "\u{feff}a.b=\r\n").unwrap();
    assert_eq!(get(&backend).unwrap().unwrap(), b"record");
}

#[test]
fn a_server_that_cannot_prove_its_name_is_refused() {
    let (Some(server), Some(other)) = (Web::nginx_tls(""), Web::nginx_tls("")) else { return };
    let swapped =
        other.url().replace(&format!(":{}/", other.port()), &format!(":{}/", server.port()));
    assert_fails(get(&open(&swapped)), ErrorKind::Io, "`ca_file` must hold");
    let misnamed = server.url().replace("127.0.0.1", "localhost");
    assert_fails(get(&open(&misnamed)), ErrorKind::Io, "a name that its certificate has");
}

#[test]
fn each_refusal_has_its_own_advice() {
    for (directives, kind, advice) in [
        ("", ErrorKind::Denied, "JITKIT_CACHE_REMOTE_READ_ONLY"),
        ("dav_methods PUT;", ErrorKind::TooLarge, "client_max_body_size"),
        ("client_max_body_size 0; return 503;", ErrorKind::Busy, "busy"),
        // Were it followed, it would be a GET, and would succeed.
        (
            "client_max_body_size 0; location /team { return 302 /ok; } location /ok { return 200; }",
            ErrorKind::Invalid,
            "redirects",
        ),
    ] {
        let Some(server) = Web::nginx(directives) else { return };
        let len = if kind == ErrorKind::TooLarge { 2 << 20 } else { 100 };
        assert_fails(put(&open(&server.url()), &large(len)), kind, advice);
    }
}

#[test]
fn a_huge_answer_is_refused_unread_and_there_is_no_listing() {
    let head = "HTTP/1.1 200 OK\r\nContent-Length: 4294967297\r\n\r\n";
    let backend = at_port(impostor::answering(head.as_bytes()), &as_is);
    assert_fails(get(&backend), ErrorKind::TooLarge, "limit");
    assert_fails(backend.list(address().unit, 1), ErrorKind::Unsupported, "no listing");
}

#[test]
fn it_keeps_the_promises_of_every_backend() {
    for promise in [
        promises::a_slow_server_costs_one_timeout,
        promises::an_upload_holds_up_no_read,
        promises::a_read_only_endpoint_changes_nothing,
        promises::a_large_record_gets_more_than_one_timeout,
    ] {
        let Some(server) = writable() else { return };
        promise(server.port(), at_port);
    }
}

#[test]
fn a_hit_takes_two_round_trips_at_most() {
    let Some(server) = writable() else { return };
    promises::a_hit_takes_two_round_trips_at_most(server.port(), at_port);
}
