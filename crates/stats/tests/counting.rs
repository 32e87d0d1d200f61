//! Counts are exact, whichever thread makes them and whenever. Each test has families of its own.

mod again;

use std::sync::Barrier;
use std::thread;

use jitkit_stats::*;

#[test]
fn counts_are_exact_across_threads_those_that_ended_included() {
    family! { enum Busy("busy") { Odd = "odd" } }
    for _ in 0..20 {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..10_000)
                        .for_each(|n| if n % 2 == 0 { Busy::hit() } else { Busy::Odd.fail() })
                });
            }
        });
    }
    let busy = snapshot().family("busy").clone();
    assert_eq!(
        [busy.counts.hit, busy.counts.specialization_failure, busy.failure_kinds["odd"]],
        [400_000; 3]
    );
}

#[test]
fn a_threads_last_destructor_still_counts() {
    family! { enum Late("late") { Why = "why" } }
    struct CountsWhenDropped;
    impl Drop for CountsWhenDropped {
        fn drop(&mut self) {
            Late::hit();
            Late::Why.fail();
        }
    }
    thread_local! {
        static BEFORE: CountsWhenDropped = const { CountsWhenDropped };
        static AFTER: CountsWhenDropped = const { CountsWhenDropped };
    }
    // One of the two runs after the thread has given back its counters, whatever the order.
    thread::spawn(|| (BEFORE.with(|_| ()), Late::hit(), AFTER.with(|_| ()))).join().unwrap();
    let late = snapshot().family("late").clone();
    assert_eq!((late.counts.hit, late.failure_kinds["why"]), (3, 2));
}

#[test]
fn a_delta_is_the_work_alone_and_a_thread_delta_ignores_other_threads() {
    family! { enum Loop("loop") { Why = "why" } }
    let (dynamic, turn) = (DynamicFamily::new("loop"), Barrier::new(2));
    let work = || {
        Loop::miss();
        dynamic.add(Counter::Miss, 10);
        Loop::Why.fail_with(|| Detail::new("T", "x"));
    };
    // This leaves counters that the next thread takes over.
    thread::scope(|scope| scope.spawn(work).join().unwrap());

    let (own, all) = delta(|| {
        thread::scope(|scope| {
            let measured = scope.spawn(|| thread_delta(|| (work(), turn.wait(), turn.wait())).1);
            scope.spawn(|| (turn.wait(), work(), turn.wait()));
            measured.join().unwrap()
        })
    });
    let figures = |it: &FamilyStats| (it.counts.miss, it.detailed.values().sum::<u64>());
    assert_eq!([own.family("loop"), all.family("loop")].map(figures), [(11, 1), (22, 2)]);
    assert_eq!(thread_delta(|| thread_delta(snapshot)).1, Snapshot::default());
}

#[test]
fn details_can_be_off_have_sites_and_are_bounded() {
    family! { enum Attr("attr") { Why = "why" } }
    let fail = |name: &str| Attr::Why.fail_with(|| Detail::new("T", name).at("m.toy", 7));
    let row = |detail, reason: &str, count| ((detail, reason.to_owned()), count);
    // The other tests need details to be on, so these run in a process of their own.
    if std::env::var_os("ALONE").is_none() {
        let child =
            again::this_test().env("ALONE", "1").env("JITKIT_STATS_DETAILS", " Off").output();
        return assert!(child.as_ref().unwrap().status.success(), "{child:?}");
    }

    Attr::Why.fail_with(|| panic!("a detail was built while details are off"));
    set_details(Details::Sites);
    fail("a");
    set_details(Details::On);
    set_detail_limit(2);
    ["b", "c", "b", "d", &"x".repeat(9_999)].into_iter().for_each(fail);

    let attr = snapshot().family("attr").clone();
    let expected = [
        row(Detail::new("T", "a").at("m.toy", 7), "why", 1),
        row(Detail::new("T", "b"), "why", 2),
        row(Detail::new("other", "other"), "other", 3),
    ];
    assert_eq!((attr.detailed, attr.failure_kinds["why"]), (expected.into(), 7));

    ["a", "b", "c", "d"].into_iter().for_each(|reason| DynamicFamily::new("free").fail(reason));
    assert_eq!(snapshot().family("free").failure_kinds["other"], 2);
}
