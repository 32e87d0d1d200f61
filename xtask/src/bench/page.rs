//! The tables of the performance page. Each stands between comments with its benchmark's name.

use anyhow::{Context, Result};

use super::targets::{Baseline, Benchmark};
use crate::generated::with_section;

pub(super) const PATH: &str = "docs/performance.md";

pub(super) fn with_tables(
    page: &str,
    benchmarks: &[Benchmark],
    baseline: &Baseline,
) -> Result<String> {
    benchmarks.iter().try_fold(page.to_owned(), |page, benchmark| {
        with_section(&page, benchmark.name, &table(benchmark, baseline)).context(PATH)
    })
}

fn table(benchmark: &Benchmark, baseline: &Baseline) -> String {
    let mut table = String::from("| measured | better | target |\n|---|---|---|\n");
    for row in &benchmark.rows {
        let value = match baseline.get(benchmark.name).and_then(|it| it.get(row.key)) {
            Some(&value) if row.misses(value) => format!("**{}**", row.show(value)),
            Some(&value) => row.show(value),
            None => "(not measured)".into(),
        };
        let better = if row.lower_is_better { "lower" } else { "higher" };
        table += &format!("| {} | {better} | {} |\n", row.say(&value), row.show_target());
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_replaced_and_the_prose_around_it_stays() {
        let benchmarks = super::super::targets::parse("[b]\nA hit takes {} as long | a | <= 2");
        let baseline = Baseline::from([("b".into(), [("a".into(), 2.5)].into())]);
        let page = |table| format!("Above.\n<!-- b -->\n{table}<!-- /b -->\nBelow.\n");
        let table = "| measured | better | target |\n|---|---|---|\n\
            | A hit takes **2.50x** as long | lower | at most 2x |\n";
        assert_eq!(with_tables(&page("| old |\n"), &benchmarks, &baseline).unwrap(), page(table));
    }
}
