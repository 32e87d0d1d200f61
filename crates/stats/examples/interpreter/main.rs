//! A small interpreter with inline caches, run on objects of one shape and then of several.
//!
//! ```text
//! cargo run --release -p jitkit-stats --example interpreter [monomorphic | polymorphic]
//! ```

mod families;
mod vm;

use std::process::ExitCode;

use jitkit_stats::{Snapshot, thread_delta};

const ROUNDS: usize = 100_000;

fn main() -> ExitCode {
    let chosen = std::env::args().nth(1);
    let runs = [("monomorphic", 1), ("polymorphic", vm::SHAPES.len())];
    let runs: Vec<_> =
        runs.iter().filter(|(name, _)| chosen.as_ref().is_none_or(|it| it == name)).collect();
    if runs.is_empty() {
        eprintln!("usage: interpreter [monomorphic | polymorphic]");
        return ExitCode::from(2);
    }
    for (name, shapes) in runs {
        let (sum, counted) = thread_delta(|| vm::sum_of_lengths(*shapes, ROUNDS));
        println!("{name}: the sum is {sum}");
        print(&counted);
    }
    ExitCode::SUCCESS
}

fn print(counted: &Snapshot) {
    for (name, family) in &counted.families {
        let (counts, ratio) = (family.counts, 100.0 * family.counts.hit_ratio().unwrap_or(0.0));
        println!("  {name:<11}{ratio:>6.1}% hits, {} misses, {} deopts", counts.miss, counts.deopt);
        for ((detail, reason), count) in &family.detailed {
            println!("    {count} x {}.{}: {reason}", detail.type_name, detail.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_shape_never_misses_and_several_do() {
        let [(one, monomorphic), (_, polymorphic)] =
            [1, 3].map(|shapes| thread_delta(|| vm::sum_of_lengths(shapes, 1_000)));
        assert_eq!(one, 25 * 1_000);
        if !jitkit_stats::ENABLED {
            return assert_eq!([monomorphic, polymorphic], [(); 2].map(|()| Snapshot::default()));
        }
        let [monomorphic, polymorphic] =
            [&monomorphic, &polymorphic].map(|it| it.family("load_attr"));
        assert_eq!((monomorphic.counts.miss, monomorphic.counts.executions()), (0, 4_000));
        assert!(polymorphic.counts.miss > 0 && polymorphic.failure_kinds["computed"] > 0);
        assert_eq!(polymorphic.counts.executions(), 4_000);
    }
}
