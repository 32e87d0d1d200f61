//! `cargo xtask bench`: runs benchmarks, and holds their ratios against targets and a baseline.

mod chart;
mod page;
mod programs;
mod targets;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use self::targets::{Baseline, Benchmark, Row, Values};
use crate::generated::Generated;
use crate::workspace::Workspace;

const BASELINE: &str = "benches/baseline.json";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Make the results the baseline. For the project's own, that rewrites docs/performance.md.
    #[arg(long)]
    save: bool,
    /// A baseline of your own machine, in place of the project's.
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Run only these.
    #[arg(value_name = "BENCHMARK", value_parser = PossibleValuesParser::new(programs::names()))]
    names: Vec<String>,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<ExitCode> {
    let own = options.baseline.as_ref().map(std::path::absolute).transpose()?;
    let path = own.as_deref().unwrap_or(BASELINE.as_ref());
    let is_there = options.save || workspace.sh.path_exists(path);
    ensure!(is_there, "there is no baseline {}: make it with --save", path.display());
    let mut baseline = read_baseline(workspace, path)?;
    let (mut report, mut is_fine) = (String::new(), true);
    for benchmark in targets::all() {
        if !options.names.is_empty() && !options.names.iter().any(|it| it == benchmark.name) {
            continue;
        }
        eprintln!("\n==> {}", benchmark.name);
        report += &format!("\n{}\n", benchmark.name);
        let before = baseline.get(benchmark.name).cloned().unwrap_or_default();
        if before.is_empty() && !options.save {
            report += "  The baseline has nothing to compare these with.\n";
        }
        let measure = || benchmark.values(&programs::run(workspace, benchmark.name)?);
        let values = if options.save { measure() } else { confirmed(&benchmark, &before, measure) };
        match values {
            Ok(values) => {
                report.extend(benchmark.rows.iter().map(|row| line(row, &values, &before)));
                is_fine &= options.save || !benchmark.has_worsened(&values, &before);
                baseline.insert(benchmark.name.into(), values);
            }
            Err(error) => {
                report += &format!("  FAILED: {error:#}\n");
                is_fine = false;
            }
        }
        // After each, so that an interrupted run keeps what it has measured.
        if options.save {
            workspace.sh.write_file(path, serde_json::to_string_pretty(&baseline)? + "\n")?;
            for Generated { path, text } in generated(workspace)? {
                workspace.sh.write_file(path, text)?;
            }
        }
    }
    println!("{report}");
    Ok(if is_fine { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The files that follow from the project's baseline.
pub(crate) fn generated(workspace: &Workspace) -> Result<[Generated; 2]> {
    let (benchmarks, baseline) = (targets::all(), read_baseline(workspace, BASELINE.as_ref())?);
    let page = page::with_tables(&workspace.sh.read_file(page::PATH)?, &benchmarks, &baseline)?;
    let files = [(page::PATH, page), (chart::PATH, chart::draw(&benchmarks, &baseline))];
    Ok(files.map(|(path, text)| Generated { path: path.into(), text }))
}

fn read_baseline(workspace: &Workspace, path: &Path) -> Result<Baseline> {
    if !workspace.sh.path_exists(path) {
        return Ok(Baseline::new());
    }
    let text = workspace.sh.read_file(path)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is no baseline", path.display()))
}

/// A disturbance seldom strikes the same row twice, so what looks worse is measured again, and
/// each row keeps its better value.
fn confirmed(
    benchmark: &Benchmark,
    before: &Values,
    measure: impl Fn() -> Result<Values>,
) -> Result<Values> {
    let first = measure()?;
    if !benchmark.has_worsened(&first, before) {
        return Ok(first);
    }
    let second = measure()?;
    let better = |row: &Row| (row.key.into(), row.better(first[row.key], second[row.key]));
    Ok(benchmark.rows.iter().map(better).collect())
}

fn line(row: &Row, values: &Values, before: &Values) -> String {
    let (value, before) = (values[row.key], before.get(row.key).copied());
    let verdict = match before {
        Some(before) if row.has_worsened(value, before) => "WORSE",
        _ if row.misses(value) => "missed",
        _ => "",
    };
    let was = before.map(|it| format!("was {}", row.show(it))).unwrap_or_default();
    let (sentence, target) = (row.say(&row.show(value)), row.show_target());
    let line = format!("  {sentence:<90}  {target:<22}{was:<16}{verdict}");
    format!("{}\n", line.trim_end())
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// The verdict on a ratio of at most 2 that was 1.5, and how many of `runs` it took.
    fn verdict(runs: &[f64]) -> (String, usize) {
        let [benchmark] = &targets::parse("[b]\nhit | hit | <= 2")[..] else { unreachable!() };
        let values = |value| Values::from([("hit".into(), value)]);
        let left = RefCell::new(runs.iter());
        let measure = || Ok(values(*left.borrow_mut().next().unwrap()));
        let found = confirmed(benchmark, &values(1.5), measure).unwrap();
        let line = line(&benchmark.rows[0], &found, &values(1.5));
        (line.split_whitespace().last().unwrap().into(), runs.len() - left.borrow().len())
    }

    #[test]
    fn every_benchmark_has_a_program() {
        assert!(targets::all().iter().map(|it| it.name).eq(programs::names()));
    }

    #[test]
    fn only_what_is_beyond_the_noise_twice_has_worsened() {
        assert_eq!(verdict(&[1.8, 9.0]), ("1.50x".into(), 1));
        assert_eq!(verdict(&[2.5, 1.6]), ("1.50x".into(), 2));
        assert_eq!(verdict(&[2.5, 1.95]), ("WORSE".into(), 2));
    }
}
