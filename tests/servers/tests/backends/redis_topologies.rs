//! Redis as a cluster, behind sentinels, and on a Unix socket.

use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache::{ErrorKind, conformance};
use jitkit_test_servers::{Redis, free_port};

use crate::promises::PATIENT;
use crate::record::{address, assert_fails, assert_round_trip, get, put};
use crate::redis::{ask, open};

/// Two nodes, each with half of the slots.
fn cluster() -> Option<[Redis; 2]> {
    let buses = [free_port(), free_port()];
    let start = |bus| Redis::start_with(&format!("--cluster-enabled yes --cluster-port {bus}"));
    let nodes = [start(buses[0])?, start(buses[1])?];
    for (node, slots) in nodes.iter().zip(["0 8191", "8192 16383"]) {
        ask::<()>(&node.url(), &format!("CLUSTER ADDSLOTSRANGE {slots}"));
    }
    ask::<()>(&nodes[0].url(), &format!("CLUSTER MEET 127.0.0.1 {} {}", nodes[1].port(), buses[1]));
    let is_ready = |node: &Redis| ask::<String>(&node.url(), "CLUSTER INFO").contains("state:ok");
    let started = Instant::now();
    while !nodes.iter().all(is_ready) {
        assert!(started.elapsed() < PATIENT, "the cluster does not form");
        thread::sleep(Duration::from_millis(50));
    }
    Some(nodes)
}

#[test]
fn a_cluster_conforms_through_any_node_that_is_up() {
    let Some(nodes) = cluster() else { return };
    conformance::check(open(&format!(
        "valkey://127.0.0.1:{},127.0.0.1:{}",
        free_port(),
        nodes[1].port()
    )));
    for node in &nodes {
        assert!(ask::<String>(&node.url(), "INFO commandstats").contains("cmdstat_set"));
    }
    assert_fails(get(&open(&format!("{}/1", nodes[0].url()))), ErrorKind::Invalid, "database 0");
}

#[test]
fn a_slot_is_served_while_it_moves_and_after() {
    let Some(nodes) = cluster() else { return };
    let backend = open(&nodes[0].url());
    assert_eq!(get(&backend), Ok(None));
    let slot: u16 = ask(&nodes[0].url(), &format!("CLUSTER KEYSLOT jitkit:{}", address()));
    let [from, to] = [slot >= 8192, slot < 8192].map(|second| nodes[usize::from(second)].url());
    let [from_id, to_id] = [&from, &to].map(|node| ask::<String>(node, "CLUSTER MYID"));
    ask::<()>(&to, &format!("CLUSTER SETSLOT {slot} IMPORTING {from_id}"));
    ask::<()>(&from, &format!("CLUSTER SETSLOT {slot} MIGRATING {to_id}"));
    assert_round_trip(&backend, b"while it moves");
    for node in [&to, &from] {
        ask::<()>(node, &format!("CLUSTER SETSLOT {slot} NODE {to_id}"));
    }
    assert_eq!(get(&backend).unwrap().unwrap(), b"while it moves");
    assert_eq!(ask::<u64>(&to, "DBSIZE"), 1);
}

#[test]
fn sentinels_lead_to_the_primary_and_to_its_successor() {
    let start = || Redis::start_with("--requirepass sesame");
    let (Some(mut first), Some(second)) = (start(), start()) else { return };
    let Some(sentinel) = Redis::start_sentinel(first.port(), "requirepass watchword") else {
        return;
    };
    let url = |rest: &str| {
        format!(
            "redis+sentinel://:sesame@127.0.0.1:{},127.0.0.1:{}/{rest}",
            free_port(),
            sentinel.port()
        )
    };
    let backend = open(&url("main/2?sentinel_password=watchword"));
    assert_round_trip(&backend, b"record");

    first.kill();
    let admin = sentinel.url().replace("://", "://:watchword@");
    ask::<()>(&admin, "SENTINEL REMOVE main");
    ask::<()>(&admin, &format!("SENTINEL MONITOR main 127.0.0.1 {} 1", second.port()));
    put(&backend, b"later").unwrap();
    assert_eq!(ask::<u64>(&format!("redis://:sesame@127.0.0.1:{}/2", second.port()), "DBSIZE"), 1);

    let alone = |rest| open(&format!("redis+sentinel://127.0.0.1:{}/{rest}", sentinel.port()));
    assert_fails(get(&alone("main")), ErrorKind::Denied, "`sentinel_password`");
    let misnamed = alone("other?sentinel_password=watchword");
    assert_fails(get(&misnamed), ErrorKind::Invalid, "no primary called");
}

#[cfg(unix)]
#[test]
fn a_unix_socket_serves_as_a_port_does() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("redis.sock").display().to_string();
    let Some(server) = Redis::start_with(&format!("--unixsocket {socket}")) else { return };
    assert_round_trip(&open(&format!("redis+unix://{socket}?db=3")), b"record");
    assert_eq!(ask::<u64>(&format!("{}/3", server.url()), "DBSIZE"), 1);
}
