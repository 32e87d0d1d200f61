//! `cargo xtask ci`: runs the chosen [`steps`], all of them even if one fails, and sums them up.

mod beside;
mod context;
mod cython_suite;
mod hidden_items;
mod layers;
mod python;
mod real_input;
mod release;
mod steps;
mod summary;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context as _, Result};
use clap::builder::PossibleValuesParser;
use tempfile::NamedTempFile;

use self::beside::Beside;
use self::context::Context;
use self::steps::{PYTHON_STEPS, RUST_STEPS, Step, When};
use self::summary::Summary;
use crate::workspace::Workspace;

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// Fail if a step or a test could not run.
    #[arg(long)]
    strict: bool,
    /// Add the heavy steps: the matrix, the hosts' own tests, packaging, and real input.
    #[arg(long)]
    full: bool,
    /// The folder cranelift/filetests/filetests/runtests of wasmtime v48.0.0, for real-input/clif.
    #[arg(long, value_name = "DIR")]
    runtests: Option<PathBuf>,
    /// The Python to test with: a name on the PATH, or an absolute path.
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// Save the summary for the process that has started this one, instead of printing it.
    #[arg(long, hide = true)]
    summary_to: Option<PathBuf>,
    /// Run these steps instead of the usual ones.
    #[arg(value_name = "STEP", value_parser = PossibleValuesParser::new(steps::names()))]
    steps: Vec<String>,
}

impl Options {
    /// All of one suite, with nothing left out.
    pub(crate) fn only(suite: &str) -> Self {
        Self { strict: true, steps: vec![suite.into()], ..Self::default() }
    }

    fn select(&self, steps: &'static [Step]) -> Vec<&'static Step> {
        steps.iter().filter(|step| self.selects(step)).collect()
    }

    fn selects(&self, step: &Step) -> bool {
        let named = self.steps.iter().any(|name| name == step.name || name == step.suite());
        named
            || match step.when {
                When::Usually => self.steps.is_empty(),
                When::Full => self.full,
                When::GivenRuntests => self.full && self.runtests.is_some(),
                When::Named => false,
            }
    }
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<ExitCode> {
    let (rust, python) = (options.select(RUST_STEPS), options.select(PYTHON_STEPS));
    let summary = if rust.is_empty() || python.is_empty() {
        run_in_turn(workspace, options, &[rust, python].concat())?
    } else {
        let beside = Beside::start(workspace, options.python.as_deref(), &python)?;
        let (here, there) = (run_in_turn(workspace, options, &rust), beside.finish());
        here?.followed_by(there)
    };
    if let Some(path) = &options.summary_to {
        workspace.sh.write_file(path, serde_json::to_vec(&summary)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    println!("\n{summary}");
    Ok(if summary.succeeded() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_in_turn(workspace: &Workspace, options: &Options, steps: &[&Step]) -> Result<Summary> {
    let mut summary = Summary::new(options.strict);
    for step in steps {
        eprintln!("\n==> {}", step.name);
        let not_run = NamedTempFile::new().context("cannot make a temporary file")?;
        let (python, runtests) = (options.python.as_deref(), options.runtests.as_deref());
        let context = Context { workspace, python, runtests, not_run };
        let start = Instant::now();
        let result = (step.run)(&context);
        if let Err(error) = &result {
            eprintln!("{}: {error:#}", step.name);
        }
        summary.add_step(step.name, result, start.elapsed());
        let tests = fs::read(&context.not_run).context("cannot read the list of tests not run")?;
        summary.add_tests_not_run(&String::from_utf8_lossy(&tests));
    }
    Ok(summary)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::Command;

    fn selected(arguments: &str) -> Vec<&'static str> {
        let words = ["xtask", "ci"].into_iter().chain(arguments.split_whitespace());
        let Command::Ci(options) = Command::try_parse_from(words).unwrap() else { unreachable!() };
        let steps = [RUST_STEPS, PYTHON_STEPS].map(|steps| options.select(steps)).concat();
        steps.iter().map(|step| step.name).collect()
    }

    #[test]
    fn names_choose_steps_and_suites() {
        assert_eq!(selected("deny layers"), ["layers", "deny"]);
        assert_eq!(selected("numba-suite"), ["numba-suite/0.68", "numba-suite/0.67"]);
        assert_eq!(selected("real-input/clif advisories"), ["advisories", "real-input/clif"]);
    }

    #[test]
    fn full_adds_the_heavy_steps_and_not_the_online_one() {
        let mut added = selected("--full --runtests DIR");
        added.retain(|step| !selected("").contains(step));
        let heavy = "llvm pytest/triton pytest/instruments-newest workflows matrix numba-suite spark-suite release windows-wheel real-input/wasm real-input/clif";
        assert_eq!(added, selected(heavy));
        assert!(!selected("--full").contains(&"advisories"));
    }

    #[test]
    fn a_misspelt_step_is_refused() {
        assert!(Command::try_parse_from(["xtask", "ci", "clipy"]).is_err());
    }
}
