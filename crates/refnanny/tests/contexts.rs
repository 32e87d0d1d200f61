//! Contexts against a naive model, and under threads, finalizers and great numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use jitkit_refnanny::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// Objects are numbers, of the types `T0` to `T2`. One count stands for all of theirs.
#[derive(Default)]
struct Numbers {
    count: AtomicI64,
    new_reports: AtomicI64,
}

impl Host for Numbers {
    type Ref = usize;
    type Type = usize;

    fn address(&self, object: usize) -> usize {
        object
    }

    fn increment(&self, _: usize) {
        self.count.fetch_add(1, SeqCst);
    }

    fn decrement(&self, _: usize) {
        self.count.fetch_sub(1, SeqCst);
    }

    fn type_of(&self, object: usize) -> usize {
        object % 3
    }

    fn type_name(&self, noted: usize) -> String {
        format!("T{noted}")
    }

    fn report(&self, _: &Report, is_new: bool) {
        self.new_reports.fetch_add(is_new.into(), SeqCst);
    }
}

/// Whether it acquires, its object, and its line.
type Step = (bool, Option<usize>, u32);

/// The faults by their JSON, and the change in the real count, from the whole history of a call.
fn model(steps: &[Step]) -> (BTreeMap<String, u64>, i64) {
    let (mut faults, mut real) = (BTreeMap::new(), 0);
    let mut held: BTreeMap<usize, (u64, Vec<u32>)> = BTreeMap::new();
    let mut let_go: Vec<(usize, Vec<u32>, u32)> = Vec::new();
    let mut add = |fault: Value, count| *faults.entry(fault.to_string()).or_default() += count;
    for &(acquires, object, line) in steps {
        match object {
            None => add(json!({"kind": "null", "line": line}), 1),
            Some(object) if acquires => {
                let (count, lines) = held.entry(object).or_default();
                (*count, real) = (*count + 1, real + 1);
                lines.push(line);
            }
            Some(object) => match held.remove(&object) {
                Some((1, lines)) => (_, real) = (let_go.push((object, lines, line)), real - 1),
                Some((count, lines)) => {
                    (_, real) = (held.insert(object, (count - 1, lines)), real - 1)
                }
                None => {
                    let earlier = let_go.iter().rev().take(64).find(|it| it.0 == object);
                    let (acquired, released) = (
                        earlier.map(|it| BTreeSet::from([it.1[0], it.1[it.1.len() - 1]])),
                        earlier.map(|it| it.2),
                    );
                    let acquired = acquired.unwrap_or_default();
                    add(
                        json!({"kind": "over_release", "line": line, "acquired": acquired, "released": released}),
                        1,
                    );
                }
            },
        }
    }
    for (object, (count, lines)) in held {
        add(
            json!({"kind": "leak", "type": format!("T{}", object % 3), "acquired": BTreeSet::from_iter(lines)}),
            count,
        );
    }
    (faults, real)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Enough objects and steps to outgrow both the linear search and the ring.
    #[test]
    fn a_context_agrees_with_a_naive_model(
        steps in (1..120_usize).prop_flat_map(|objects| {
            let step = (any::<bool>(), prop::option::weighted(0.98, 0..objects), 1..9_u32);
            prop::collection::vec(step, 0..900)
        }),
    ) {
        let nanny = Nanny::new(Numbers::default());
        let context = nanny.context("f", "m.c", 1);
        for &(acquires, object, line) in &steps {
            if acquires { context.incref(object, line) } else { context.decref(object, line) }
        }
        let faults = context.end().into_iter().flat_map(|report| report.faults);
        let faults = faults.map(|it| (serde_json::to_value(it.kind).unwrap().to_string(), it.count));
        prop_assert_eq!((faults.collect(), nanny.host().count.load(SeqCst)), model(&steps));
    }
}

#[test]
fn repeats_fold_within_a_call_and_across_calls() {
    let nanny = Nanny::new(Numbers::default());
    for _ in 0..3 {
        let context = nanny.context("f\n\u{202e}", "m.c", 1);
        context.incref(Some(1), 2);
        context.decref(Some(1), 3);
        for object in 0..100 {
            context.decref(Some(1), 4);
            context.regref(None, 5);
            context.regref(Some(3 * object), 6);
        }
    }
    let [report] = nanny.findings().try_into().unwrap();
    let text = "m.c: f\\n\\u{202e}(), in 3 calls
REFNANNY: NULL argument on line 5 (300 times)
REFNANNY: Too many decrefs on line 4, reference acquired on lines [2], released on line 3 (300 times)
REFNANNY: References leaked:
  (300) acquired on lines: 6 [T0]";
    assert_eq!((report.to_string(), nanny.host().new_reports.load(SeqCst)), (text.into(), 1));
    assert_eq!(serde_json::from_str::<Report>(&report.to_json()).unwrap(), report);
}

#[test]
fn a_report_moves_to_other_lines_and_folds_what_meets_there() {
    let nanny = Nanny::new(Numbers::default());
    let context = nanny.context("f", "m.c", 100);
    [210, 220].into_iter().for_each(|line| context.regref(None, line));
    let report = context.end().unwrap().relocated("m.pyx", |line| line / 100);
    assert_eq!(report.to_string(), "m.pyx: f()\nREFNANNY: NULL argument on line 2 (2 times)");
}

#[test]
fn threads_share_a_context() {
    let nanny = Nanny::new(Numbers::default());
    let context = nanny.context("f", "m.c", 1);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..20_000).for_each(|n| context.incref(Some(n % 50), 2));
                (0..20_000).for_each(|n| context.decref(Some(n % 50), 3));
            });
        }
    });
    assert_eq!((context.end(), nanny.host().count.load(SeqCst)), (None, 0));
}

#[test]
fn a_million_references_can_be_held_at_once() {
    let nanny = Nanny::new(Numbers::default());
    let context = nanny.context("f", "m.c", 1);
    (0..1_000_000).for_each(|n| context.regref(Some(16 * n), 2));
    assert!((1..1_000_000).all(|n| context.delref(Some(16 * n), 3)));
    assert_eq!(context.end().unwrap().faults.iter().map(|it| it.count).collect::<Vec<_>>(), [1]);
}

#[test]
fn the_reflog_has_every_event_while_the_level_is_above_zero() {
    let nanny = Nanny::new(Numbers::default());
    let context = nanny.context("f", "m.c", 1);
    context.regref(Some(8), 2);
    nanny.set_loglevel(1);
    context.delref(Some(8), 3);
    context.regref(None, 4);
    let events: Vec<_> =
        nanny.take_reflog().iter().map(|it| (it.line, it.action, it.address)).collect();
    assert_eq!(events, [(3, Action::Delref, Some(8)), (4, Action::Regref, None)]);
    assert_eq!(nanny.take_reflog(), []);
}

#[test]
fn known_faults_go_on_folding_once_no_new_one_is_kept() {
    let nanny = Nanny::new(Numbers::default());
    for line in (0..100_010).chain([0, 0]) {
        nanny.context("f", "m.c", line).regref(None, line);
    }
    let findings = nanny.findings();
    assert_eq!((findings.len(), findings[0].calls), (100_000, 3));
    assert_eq!(nanny.host().new_reports.load(SeqCst), 100_010);
}
