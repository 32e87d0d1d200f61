//! `cargo xtask demo`: compiles a sample in one process, loads it in a second, and shows both times.

use anyhow::{Result, ensure};

use crate::example::{CLIF, run_cold_then_warm};
use crate::workspace::Workspace;

const SAMPLE: &str = "crates/cache-cranelift/examples/sample.clif";
const BAR_WIDTH: f64 = 40.0;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    eprintln!("Building the `clif` example in release. The first build takes some minutes.");
    let [cold, warm] = run_cold_then_warm(workspace, &CLIF.optimized(workspace)?, &[SAMPLE])?;
    let (functions, runs) = (cold.number("functions")?, warm.number("runs")?);
    // Otherwise the two times are not those of compiling and of loading.
    let compiled = cold.number("compiled")?;
    ensure!(
        compiled == functions,
        "the first process compiled {compiled} of {functions} functions"
    );
    let (compiling, loading) = (cold.number("ms")?, warm.number("ms")?);

    println!("\n{SAMPLE}, in two processes with one new cache:\n");
    for (process, verb, ms) in [("first", "compiled", compiling), ("second", "loaded", loading)] {
        let bar = "#".repeat((ms / compiling.max(loading) * BAR_WIDTH).ceil() as usize);
        println!("  {process:<6}  {verb:<8} {functions} functions in {ms:>8.3} ms  {bar}");
    }
    let ratio = compiling / loading;
    println!(
        "\nCompiling took {ratio:.1}x as long as loading. The loaded code passed all {runs} runs."
    );
    Ok(())
}
