//! The `real-input` suite: each adapter's example on other people's programs, cold and then warm.

use std::path::{self, Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::context::Context;
use crate::example::clif::Report;
use crate::example::{CLIF, WASM, run_cold_then_warm};
use crate::tool::Unavailable;
use crate::wasm_inputs;

/// About 12,150 run lines apply to x86-64. A floor, so that skipping files cannot pass for success.
const MIN_RUNS: u32 = 12_000;

const NO_RUNTESTS: &str = "needs wasmtime's runtests: `git clone --depth 1 --branch v48.0.0 \
    https://github.com/bytecodealliance/wasmtime`, then pass \
    `--runtests wasmtime/cranelift/filetests/filetests/runtests`";

/// The modules that an unoptimized compiler gets through in seconds. Optimizing it takes minutes.
pub(super) fn wasm(cx: &Context<'_>) -> Result<()> {
    let mut modules = wasm_inputs::provision(cx.workspace)?;
    modules.retain(|module| !module.ends_with(wasm_inputs::LARGE));
    cx.cargo("build").arg("--examples").run()?;
    check_wasm(cx, &WASM.path(cx.workspace, "debug"), &modules)
}

pub(super) fn wasm_release(cx: &Context<'_>) -> Result<()> {
    let modules = wasm_inputs::provision(cx.workspace)?;
    check_wasm(cx, &WASM.optimized(cx.workspace)?, &modules)
}

fn check_wasm(cx: &Context<'_>, example: &Path, modules: &[PathBuf]) -> Result<()> {
    let outputs = run_cold_then_warm(cx.workspace, example, modules)?;
    judge_wasm(modules.len(), show_last_lines(&outputs))
}

pub(super) fn clif(cx: &Context<'_>) -> Result<()> {
    let folder = cx.runtests.context(Unavailable(NO_RUNTESTS.into()))?;
    ensure!(folder.is_dir(), "--runtests: {} is not a folder", folder.display());
    // The example runs in the workspace's root, which need not be where the user is.
    let folder = path::absolute(folder)?;
    let outputs = run_cold_then_warm(cx.workspace, &CLIF.optimized(cx.workspace)?, &[folder])?;
    show_last_lines(&outputs);
    let [cold, warm] = outputs;
    judge_clif(cold.parse()?, warm.parse()?)
}

fn show_last_lines(outputs: &[String; 2]) -> [&str; 2] {
    let [cold, warm] = outputs.each_ref().map(|output| output.lines().last().unwrap_or_default());
    println!("cold: {cold}\nwarm: {warm}");
    [cold, warm]
}

fn judge_wasm(modules: usize, [cold, warm]: [&str; 2]) -> Result<()> {
    for (which, line, expected) in [
        ("cold", cold, format!("{modules} compiled, 0 loaded")),
        ("warm", warm, format!("0 compiled, {modules} loaded")),
    ] {
        ensure!(line == expected, "the {which} run ended with `{line}`, not `{expected}`");
    }
    Ok(())
}

fn judge_clif(cold: Report, warm: Report) -> Result<()> {
    for (which, passed) in [("cold", cold.runs_passed), ("warm", warm.runs_passed)] {
        ensure!(passed >= MIN_RUNS, "{passed} runs passed {which}, and {MIN_RUNS} are needed");
    }
    ensure!(cold.compiled > 0, "the cold run saved nothing");
    ensure!(warm.compiled == 0, "the warm run compiled {} functions", warm.compiled);
    let saved = cold.compiled + cold.loaded;
    ensure!(warm.loaded == saved, "the warm run loaded {} of {saved} functions", warm.loaded);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(verdict: Result<()>, expected: &str) {
        assert_eq!(verdict.map_or_else(|error| error.to_string(), |()| "ok".into()), expected);
    }

    #[test]
    fn every_module_must_compile_and_then_load() {
        let (cold, warm) = ("3 compiled, 0 loaded", "0 compiled, 3 loaded");
        check(judge_wasm(3, [cold, warm]), "ok");
        check(judge_wasm(3, ["", warm]), &format!("the cold run ended with ``, not `{cold}`"));
        check(judge_wasm(3, [cold; 2]), &format!("the warm run ended with `{cold}`, not `{warm}`"));
    }

    #[test]
    fn enough_runs_must_pass_and_the_warm_run_must_load_everything() {
        // A function that two files share is loaded even by the cold run.
        let cold =
            Report { functions: 9, milliseconds: 1.0, compiled: 8, loaded: 1, runs_passed: 12_000 };
        let warm = Report { compiled: 0, loaded: 9, ..cold };
        check(judge_clif(cold, warm), "ok");
        check(
            judge_clif(cold, Report { runs_passed: 11_999, ..warm }),
            "11999 runs passed warm, and 12000 are needed",
        );
        check(judge_clif(warm, warm), "the cold run saved nothing");
        check(judge_clif(cold, cold), "the warm run compiled 8 functions");
        check(
            judge_clif(cold, Report { loaded: 7, ..warm }),
            "the warm run loaded 7 of 9 functions",
        );
    }
}
