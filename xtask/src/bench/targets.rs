//! The rows of `benches/targets.txt`, whose head has their syntax.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

/// How much a ratio moves between runs on a shared machine.
const NOISE: f64 = 1.25;

/// What a benchmark has measured, by name.
pub(super) type Figures = BTreeMap<String, f64>;

/// The value of each row, by its key.
pub(super) type Values = BTreeMap<String, f64>;
/// The values of each benchmark, by its name.
pub(super) type Baseline = BTreeMap<String, Values>;

pub(super) struct Benchmark {
    pub(super) name: &'static str,
    pub(super) rows: Vec<Row>,
}

pub(super) struct Row {
    sentence: &'static str,
    /// A figure's name, or two with ` : ` between them. The row's value is stored under it.
    pub(super) key: &'static str,
    pub(super) lower_is_better: bool,
    target: Option<f64>,
    /// `None` for a ratio.
    unit: Option<&'static str>,
}

pub(super) fn all() -> Vec<Benchmark> {
    parse(include_str!("../../../benches/targets.txt"))
}

pub(super) fn parse(text: &'static str) -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    for line in text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')) {
        match line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(name) => benchmarks.push(Benchmark { name, rows: Vec::new() }),
            None => {
                let row = Row::parse(line).unwrap_or_else(|| panic!("targets.txt: bad row {line}"));
                benchmarks.last_mut().expect("targets.txt starts with a name").rows.push(row);
            }
        }
    }
    benchmarks
}

impl Benchmark {
    pub(super) fn values(&self, figures: &Figures) -> Result<Values> {
        let figure =
            |name| figures.get(name).copied().with_context(|| format!("it gave no {name}"));
        let value = |row: &Row| {
            let mut names = row.key.split(" : ");
            let value =
                names.next().map_or(Ok(1.0), figure)? / names.next().map_or(Ok(1.0), figure)?;
            Ok((row.key.into(), (value * 1000.0).round() / 1000.0))
        };
        self.rows.iter().map(value).collect()
    }

    pub(super) fn has_worsened(&self, now: &Values, before: &Values) -> bool {
        self.rows.iter().any(|row| {
            before.get(row.key).is_some_and(|&before| row.has_worsened(now[row.key], before))
        })
    }
}

impl Row {
    fn parse(line: &'static str) -> Option<Self> {
        let [sentence, key, target] = *Vec::from_iter(line.split('|').map(str::trim)) else {
            return None;
        };
        let mut words = target.split_whitespace().peekable();
        let lower_is_better = words.next_if(|it| ["<=", ">="].contains(it))? == "<=";
        let target = words.next_if(|it| it.parse::<f64>().is_ok()).and_then(|it| it.parse().ok());
        Some(Self { sentence, key, lower_is_better, target, unit: words.next() })
    }

    /// Its sentence, with `value` in it.
    pub(super) fn say(&self, value: &str) -> String {
        self.sentence.replace("{}", value)
    }

    /// How many times its target `value` costs, so that over 1 is a miss.
    pub(super) fn share_of_target(&self, value: f64) -> Option<f64> {
        self.target.map(|limit| match self.lower_is_better {
            // Even a limit of zero.
            true if value == 0.0 => 0.0,
            true => value / limit,
            false => limit / value,
        })
    }

    pub(super) fn misses(&self, value: f64) -> bool {
        self.share_of_target(value).is_some_and(|share| share > 1.0)
    }

    /// Only a ratio means the same in another run. Anything else has worsened once it misses.
    pub(super) fn has_worsened(&self, now: f64, before: f64) -> bool {
        match (self.unit, self.share_of_target(now).zip(self.share_of_target(before))) {
            (None, Some((now, before))) => now > before * NOISE,
            _ => self.misses(now) && !self.misses(before),
        }
    }

    pub(super) fn better(&self, a: f64, b: f64) -> f64 {
        if self.share_of_target(b) < self.share_of_target(a) { b } else { a }
    }

    pub(super) fn show(&self, value: f64) -> String {
        let decimals = match value {
            _ if value >= 10.0 || (value.fract() == 0.0 && self.unit.is_some()) => 0,
            3.0.. => 1,
            _ => 2,
        };
        self.with_unit(format!("{value:.decimals$}"))
    }

    pub(super) fn show_target(&self) -> String {
        let bound = if self.lower_is_better { "at most" } else { "at least" };
        self.target
            .map(|it| format!("{bound} {}", self.with_unit(it.to_string())))
            .unwrap_or_default()
    }

    fn with_unit(&self, number: String) -> String {
        self.unit.map_or(format!("{number}x"), |unit| format!("{number} {unit}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worse_follows_the_direction_of_the_target() {
        for (row, before, now, expected) in [
            ("cost | a | <= 2", 1.0, 1.3, true),
            ("cost | a | <= 2", 3.0, 3.5, false),
            ("gain | a | >= 5", 20.0, 15.0, true),
            ("gain | a | >= 5", 20.0, 90.0, false),
            ("gain | a | >= 5", 20.0, 0.0, true),
            ("peer | a | <=", 1.0, 9.0, false),
            ("size | a | <= 100 MiB", 8.0, 30.0, false),
            ("count | a | <= 0 functions", 0.0, 1.0, true),
        ] {
            assert_eq!(Row::parse(row).unwrap().has_worsened(now, before), expected, "{row}");
        }
    }

    #[test]
    fn a_figure_that_is_missing_is_an_error() {
        let benchmark = &parse("[b]\nhit | ours : floor | <= 2")[0];
        let mut figures = Figures::from([("ours".into(), 3.0)]);
        assert_eq!(benchmark.values(&figures).unwrap_err().to_string(), "it gave no floor");
        figures.insert("floor".into(), 2.0);
        assert_eq!(benchmark.values(&figures).unwrap()["ours : floor"], 1.5);
    }
}
