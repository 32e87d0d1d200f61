//! What counting costs: one increment beside an atomic add, and the example interpreter beside
//! itself without statistics.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use criterion::Criterion;
use jitkit_benches::{median, report};
use jitkit_stats::Family;

jitkit_stats::family! { enum Probe("probe") {} }

#[path = "../../crates/stats/examples/interpreter"]
mod on {
    mod families;
    pub(crate) mod vm;
}

/// The same interpreter, with the empty functions that it gets without the feature `enabled`. One
/// program cannot hold both builds of a crate.
#[path = "../../crates/stats/examples/interpreter"]
#[expect(clippy::duplicate_mod, reason = "it is compiled twice on purpose")]
mod off {
    pub(crate) mod vm;

    mod families {
        pub(crate) enum LoadAttr {
            Computed,
            NotFound,
        }

        pub(crate) enum BinaryOp {
            NotIntegers,
        }

        pub(crate) trait Family: Sized {
            fn hit() {}
            fn miss() {}
            fn deferred() {}
            fn deopt() {}
            fn specialization_success() {}
            fn fail(self) {}
            fn fail_with(self, _: impl FnOnce() -> jitkit_stats::Detail) {}
        }

        impl Family for LoadAttr {}
        impl Family for BinaryOp {}
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    increment(&mut criterion);
    interpreter(&mut criterion);
    criterion.final_summary();
}

fn increment(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("increment");
    let atomic = AtomicU64::new(0);
    group.bench_function("atomic", |b| b.iter(|| black_box(&atomic).fetch_add(1, Relaxed)));
    group.bench_function("jitkit", |b| b.iter(Probe::hit));
    group.bench_function("jitkit-two-threads", |b| {
        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    Probe::hit();
                }
            });
            b.iter(Probe::hit);
            done.store(true, Relaxed);
        });
    });
}

fn interpreter(criterion: &mut Criterion) {
    for (name, shapes) in [("monomorphic", 1), ("polymorphic", 3)] {
        let off = || off::vm::sum_of_lengths(black_box(shapes), 10_000);
        let on = || on::vm::sum_of_lengths(black_box(shapes), 10_000);
        let mut group = criterion.benchmark_group(format!("interpreter/{name}"));
        group.bench_function("off", |b| b.iter(off));
        group.bench_function("on", |b| b.iter(on));
        group.finish();
        report(&format!("interpreter/{name}"), ratio_in_turns(on, off));
    }
}

/// Criterion measures one side after the other, and a shared machine drifts by more than they
/// differ. Short turns put the drift on both, and the median turn is not an interrupted one.
fn ratio_in_turns(measured: impl Fn() -> i64, floor: impl Fn() -> i64) -> f64 {
    let time = |run: &dyn Fn() -> i64| {
        let started = Instant::now();
        black_box(run());
        started.elapsed().as_secs_f64()
    };
    median((0..3_000).map(|_| time(&measured) / time(&floor)))
}
