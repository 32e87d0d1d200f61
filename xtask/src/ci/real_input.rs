//! The `real-input` suite: each adapter's example on other people's programs, cold and then warm.

use std::path::{self, Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::context::Context;
use crate::example::{CLIF, WASM, run_cold_then_warm};
use crate::tool::Unavailable;
use crate::wasm_inputs;

/// About 12,150 run lines apply to x86-64. A floor, so that skipping files cannot pass for success.
const MIN_RUNS: f64 = 12_000.0;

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
    let [cold, _] = run_cold_then_warm(cx.workspace, example, modules)?;
    let (compiled, all) = (cold.number("compiled")?, modules.len());
    ensure!(compiled == all as f64, "the cold run compiled {compiled} of {all} modules");
    Ok(())
}

pub(super) fn clif(cx: &Context<'_>) -> Result<()> {
    let folder = cx.runtests.context(Unavailable(NO_RUNTESTS.into()))?;
    ensure!(folder.is_dir(), "--runtests: {} is not a folder", folder.display());
    // The example runs in the workspace's root, which need not be where the user is.
    let folder = path::absolute(folder)?;
    for run in run_cold_then_warm(cx.workspace, &CLIF.optimized(cx.workspace)?, &[folder])? {
        let passed = run.number("runs")?;
        ensure!(passed >= MIN_RUNS, "{passed} runs passed, and {MIN_RUNS} are needed");
    }
    Ok(())
}
