//! What counting costs: one increment beside an atomic add, and the example interpreter beside
//! itself without statistics.

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::Duration;

use criterion::Criterion;
use jitkit_benches::{Side, compare, criterion, repeat};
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
    let mut criterion = criterion();
    increment(&mut criterion);
    interpreter(&mut criterion);
    criterion.final_summary();
}

fn increment(criterion: &mut Criterion) {
    let atomic = AtomicU64::new(0);
    let plain_add = || atomic.store(atomic.load(Relaxed) + 1, Relaxed);
    let sides = [
        Side::new("atomic", || black_box(&atomic).fetch_add(1, Relaxed)),
        Side::new("jitkit", Probe::hit),
        // Two threads may share a core, so the floor's neighbour does the same kind of work.
        Side::custom("beside-plain-adds", |count| count_beside(count, plain_add)),
        Side::custom("beside-counting", |count| count_beside(count, Probe::hit)),
    ];
    compare(criterion, "increment", &sides);
}

/// One copy of the loop for all sides, since where it lies in memory can double its time.
#[inline(never)]
fn count_alone(count: u64) -> Duration {
    repeat(count, Probe::hit)
}

/// The time of `count` increments, while another thread repeats `work`.
fn count_beside(count: u64, work: impl Fn() + Sync) -> Duration {
    let (has_begun, is_over) = (Barrier::new(2), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            has_begun.wait();
            while !is_over.load(Relaxed) {
                work();
            }
        });
        has_begun.wait();
        let time = count_alone(count);
        is_over.store(true, Relaxed);
        time
    })
}

fn interpreter(criterion: &mut Criterion) {
    for (name, shapes) in [("monomorphic", 1), ("polymorphic", 3)] {
        let off = Side::new("off", || off::vm::sum_of_lengths(black_box(shapes), 10_000));
        let on = Side::new("on", || on::vm::sum_of_lengths(black_box(shapes), 10_000));
        compare(criterion, &format!("interpreter/{name}"), &[off, on]);
    }
}
