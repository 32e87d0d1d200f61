//! Events in, counts out.

use std::collections::BTreeMap;

use jitkit_memprof::{Change, CodeId, CodeMap, Function, Stack};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const F: CodeId = CodeId(1);
const NESTED: CodeId = CodeId(2);
const G: CodeId = CodeId(3);
const UNKNOWN: CodeId = CodeId(4);

#[derive(Clone, Copy, Debug)]
enum Event {
    Call(CodeId),
    Line(CodeId, u32),
    Leave(CodeId),
    Suspend(CodeId),
    Resume,
    Bytes(i64),
}
use Event::*;

/// A line, and its hits, allocated, freed and peak.
type Row = (u32, [u64; 4]);

/// `F` and `NESTED` have lines under 100, and `G` those from 100.
fn measure(events: &[Event]) -> Vec<Row> {
    let (mut map, mut stack, mut suspended) = (CodeMap::new(), Stack::new(), None);
    let table = map.add_table(Function::new("f", "a", 1));
    [F, NESTED].into_iter().for_each(|code| map.assign(code, table));
    map.register(G, Function::new("g", "a", 100));
    let mut pending = Change::NONE;
    for &event in events {
        if !matches!(event, Line(..) | Bytes(_)) {
            stack.account(std::mem::take(&mut pending));
        }
        match event {
            Call(code) => stack.call(&map, code),
            Line(code, line) => {
                _ = stack.advance(&mut map, std::mem::take(&mut pending), code, line)
            }
            Leave(code) => stack.leave(&mut map, code),
            Suspend(code) => suspended = stack.suspend(&mut map, code),
            Resume => stack.resume(&map, suspended.take().unwrap()),
            Bytes(bytes @ 0..) => pending = pending.then(Change::allocation(bytes.unsigned_abs())),
            Bytes(bytes) => pending = pending.then(Change::release(bytes.unsigned_abs())),
        }
    }
    stack.account(pending);
    stack.leave_all(&mut map);
    let profile = map.profile();
    let lines = profile.tables().iter().flat_map(|table| table.lines());
    lines.map(|(line, it)| (line, [it.hits, it.allocated, it.freed, it.peak])).collect()
}

#[test]
fn a_peak_is_the_highest_of_any_one_hit() {
    let events = [Line(F, 2), Bytes(30), Line(F, 3), Bytes(-30), Bytes(5), Line(F, 2), Bytes(20)];
    assert_eq!(measure(&events), [(2, [2, 50, 0, 30]), (3, [1, 5, 30, 0])]);
}

#[test]
fn a_line_includes_its_callees_whether_or_not_they_are_measured() {
    let callee = [Call(G), Bytes(1), Line(G, 101), Bytes(10), Line(G, 102), Bytes(-10), Leave(G)];
    let unknown = [Call(UNKNOWN), Line(UNKNOWN, 50), Bytes(4), Leave(UNKNOWN)];
    let events = [&[Call(F), Line(F, 2), Bytes(100)][..], &callee, &unknown].concat();
    let expected = [(2, [1, 115, 10, 111]), (101, [1, 10, 0, 10]), (102, [1, 0, 10, 0])];
    assert_eq!(measure(&events), expected);
}

#[test]
fn recursion_counts_every_hit_and_each_byte_once() {
    let down = [Call(F), Line(F, 2), Bytes(10), Line(F, 3)];
    let events = [down.repeat(3), [Leave(F), Bytes(-10)].repeat(3)].concat();
    assert_eq!(measure(&events), [(2, [3, 30, 0, 10]), (3, [3, 20, 20, 20])]);
}

#[test]
fn nested_code_on_its_parents_line_is_part_of_that_hit() {
    let events = [Line(F, 2), Call(NESTED), Line(NESTED, 2), Bytes(7), Line(NESTED, 2), Bytes(7)];
    assert_eq!(measure(&events), [(2, [1, 14, 0, 14])]);
}

#[test]
fn a_suspended_line_is_one_hit_and_is_not_charged_for_others() {
    let events = [Line(F, 2), Bytes(10), Suspend(F), Bytes(1000), Resume, Bytes(10), Bytes(-20)];
    assert_eq!(measure(&events), [(2, [1, 20, 20, 20])]);
}

#[test]
fn a_callers_event_ends_the_calls_that_were_left_in_silence() {
    let events = [Line(F, 2), Call(G), Line(G, 101), Bytes(8), Line(F, 3), Bytes(1), Leave(G)];
    let expected = [(2, [1, 8, 0, 8]), (3, [1, 1, 0, 1]), (101, [1, 8, 0, 8])];
    assert_eq!(measure(&events), expected);
}

#[test]
fn registering_twice_changes_nothing() {
    let mut map = CodeMap::new();
    assert!(map.register(F, Function::new("f", "a", 1)));
    let before = map.profile();
    assert!(!map.register(F, Function::new("other", "b", 5).through(9)));
    assert_eq!(map.profile(), before);
}

/// Follows every open hit byte by byte.
fn by_definition(events: &[Event]) -> Vec<Row> {
    let mut rows = BTreeMap::<u32, [u64; 4]>::new();
    // Each call's line, and its rise since the hit began.
    let mut calls = Vec::<Option<(u32, i64)>>::new();
    for &event in events {
        match (event, calls.last_mut()) {
            (Call(_), _) => calls.push(None),
            (Leave(_), _) => drop(calls.pop()),
            (Line(_, line), Some(hit)) if hit.is_none_or(|(last, _)| last != line) => {
                *hit = Some((line, 0));
                rows.entry(line).or_default()[0] += 1;
            }
            (Bytes(bytes), _) => {
                let mut charged = vec![];
                for (line, rise) in calls.iter_mut().flatten() {
                    let row = rows.get_mut(line).unwrap();
                    *rise += bytes;
                    row[3] = row[3].max((*rise).max(0) as u64);
                    if !charged.contains(line) {
                        row[if bytes > 0 { 1 } else { 2 }] += bytes.unsigned_abs();
                        charged.push(*line);
                    }
                }
            }
            _ => {}
        }
    }
    rows.into_iter().collect()
}

/// Two functions that call themselves and each other.
fn program() -> impl Strategy<Value = Vec<Event>> {
    prop::collection::vec((0..8, 0..3u32, -50..50i64), 0..200).prop_map(|steps| {
        let mut calls = vec![];
        let event = |(kind, line, bytes)| match (kind, calls.last().copied()) {
            (0, _) | (_, None) => {
                calls.push(if bytes > 0 { F } else { G });
                Call(calls[calls.len() - 1])
            }
            (1, Some(code)) => {
                calls.pop();
                Leave(code)
            }
            (2..5, Some(code)) => Line(code, line + if code == F { 1 } else { 100 }),
            _ => Bytes(bytes),
        };
        steps.into_iter().map(event).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

    #[test]
    fn any_program_is_counted_as_the_definitions_say(events in program()) {
        prop_assert_eq!(measure(&events), by_definition(&events));
    }
}
