//! Measuring the sides of a ratio.
//!
//! Criterion measures one side after the other, and a shared machine drifts by more than the sides
//! differ. So after criterion they run again in short turns, which puts the drift on all of them.

use std::cell::Cell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

use crate::{median, report};

const TURN: Duration = Duration::from_millis(5);
const ALL_TURNS: Duration = Duration::from_secs(4);
const MIN_ROUNDS: usize = 9;

/// One way to do something.
#[expect(missing_debug_implementations, reason = "it is a closure with a name")]
pub struct Side<'a> {
    name: &'a str,
    time: Box<dyn Fn(u64) -> Duration + 'a>,
}

impl<'a> Side<'a> {
    /// A side that times all of `work`.
    pub fn new<T>(name: &'a str, work: impl Fn() -> T + 'a) -> Self {
        Self::custom(name, move |count| repeat(count, &work))
    }

    /// A side whose `time` does the work so many times, and says how long that took.
    pub fn custom(name: &'a str, time: impl Fn(u64) -> Duration + 'a) -> Self {
        Self { name, time: Box::new(time) }
    }

    /// How many times it must work to fill a turn.
    fn count(&self) -> u64 {
        let mut count = 1;
        while (self.time)(count) < TURN {
            count *= 2;
        }
        count
    }
}

/// The time that `work` takes `count` times.
pub fn repeat<T>(count: u64, work: impl Fn() -> T) -> Duration {
    let started = Instant::now();
    (0..count).for_each(|_| drop(black_box(work())));
    started.elapsed()
}

/// Measures each side, and reports its nanoseconds as `GROUP/SIDE`: the first side's median, times
/// the median of its ratios to that side.
pub fn compare(criterion: &mut Criterion, group: &str, sides: &[Side<'_>]) {
    let mut chosen = Vec::new();
    let mut benchmarks = criterion.benchmark_group(group);
    benchmarks.sampling_mode(SamplingMode::Flat);
    for side in sides {
        // Criterion calls only what the command line asks for.
        let is_chosen = Cell::new(false);
        benchmarks.bench_function(side.name, |bencher| {
            is_chosen.set(true);
            bencher.iter_custom(&side.time);
        });
        chosen.extend(is_chosen.get().then(|| (side, side.count(), Vec::new())));
    }
    benchmarks.finish();

    let started = Instant::now();
    let is_short = |times: &Vec<f64>| times.len() < MIN_ROUNDS || started.elapsed() < ALL_TURNS;
    while chosen.iter().any(|(_, _, times)| is_short(times)) {
        for (side, count, times) in &mut chosen {
            times.push((side.time)(*count).as_secs_f64() * 1e9 / *count as f64);
        }
    }
    // A core that is shared has two speeds, and the sides' own medians could fall on either.
    let Some((_, _, first)) = chosen.first() else { return };
    for (side, _, times) in &chosen {
        let ratio = median(times.iter().zip(first).map(|(time, first)| time / first));
        report(&format!("{group}/{}", side.name), ratio * median(first.iter().copied()));
    }
}

/// Criterion, set up by the command line, and brief since [`compare`] measures again.
pub fn criterion() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(10)
        .configure_from_args()
}
