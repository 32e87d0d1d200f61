//! The tables of the performance page. Each stands between comments with its benchmark's name.

use anyhow::{Context, Result};

use super::Baseline;
use super::targets::Benchmark;
use crate::codegen::with_section;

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
    let mut table = String::from("| | measured | target |\n|---|--:|---|\n");
    for row in &benchmark.rows {
        let value = match baseline.get(benchmark.name).and_then(|it| it.get(row.label)) {
            Some(&value) if row.misses(value) => format!("**{}**", row.show(value)),
            Some(&value) => row.show(value),
            None => "not measured".into(),
        };
        table += &format!("| {} | {value} | {} |\n", row.label, row.show_target());
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_replaced_and_the_prose_around_it_stays() {
        let benchmarks = super::super::targets::parse("[b]\nhit | a | <= 2");
        let baseline = Baseline::from([("b".into(), [("hit".into(), 2.5)].into())]);
        let page = |table| format!("Above.\n<!-- b -->\n{table}<!-- /b -->\nBelow.\n");
        let table = "| | measured | target |\n|---|--:|---|\n| hit | **2.50x** | at most 2x |\n";
        assert_eq!(with_tables(&page("| old |\n"), &benchmarks, &baseline).unwrap(), page(table));
    }
}
