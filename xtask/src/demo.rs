//! `cargo xtask demo`: compiles a sample in one process, loads it in a second, and shows both times.

use anyhow::{Result, ensure};

use crate::example::clif::Report;
use crate::example::{CLIF, run_cold_then_warm};
use crate::workspace::Workspace;

const SAMPLE: &str = "crates/cache-cranelift/examples/sample.clif";
const BAR_WIDTH: f64 = 40.0;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    eprintln!("Building the `clif` example in release. The first build takes some minutes.");
    let [cold, warm] = run_cold_then_warm(workspace, &CLIF.optimized(workspace)?, &[SAMPLE])?;
    let comparison = compare(cold.parse()?, warm.parse()?)?;
    println!("\n{SAMPLE}, in two processes with one new cache:\n\n{comparison}");
    Ok(())
}

/// Sets the two times side by side, provided that they are those of compiling and of loading.
fn compare(cold: Report, warm: Report) -> Result<String> {
    let functions = cold.functions;
    ensure!(functions > 0, "{SAMPLE} has no function that this machine can run");
    for (process, verb, count) in
        [("first", "compiled", cold.compiled), ("second", "loaded", warm.loaded)]
    {
        ensure!(
            count == functions,
            "the {process} process {verb} {count} of {functions} functions"
        );
    }

    let longest = cold.milliseconds.max(warm.milliseconds);
    let row = |process: &str, verb: &str, ms: f64| {
        let bar = "#".repeat((ms / longest * BAR_WIDTH).ceil() as usize);
        format!("  {process:<6}  {verb:<8} {functions} functions in {ms:>8.3} ms  {bar}")
    };
    Ok(format!(
        "{}\n{}\n\nCompiling took {:.1}x as long as loading. The loaded code passed all {} runs.",
        row("first", "compiled", cold.milliseconds),
        row("second", "loaded", warm.milliseconds),
        cold.milliseconds / warm.milliseconds,
        warm.runs_passed,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLD: Report =
        Report { functions: 12, milliseconds: 20.0, compiled: 12, loaded: 0, runs_passed: 80 };
    const WARM: Report = Report { milliseconds: 0.8, compiled: 0, loaded: 12, ..COLD };

    #[track_caller]
    fn check(cold: Report, warm: Report, expected: &str) {
        assert_eq!(compare(cold, warm).unwrap_or_else(|error| error.to_string()), expected);
    }

    #[test]
    fn shows_both_times_and_their_ratio() {
        check(
            COLD,
            WARM,
            "  first   compiled 12 functions in   20.000 ms  ########################################
  second  loaded   12 functions in    0.800 ms  ##

Compiling took 25.0x as long as loading. The loaded code passed all 80 runs.",
        );
    }

    #[test]
    fn refuses_times_that_measure_something_else() {
        check(WARM, WARM, "the first process compiled 0 of 12 functions");
        check(COLD, Report { loaded: 11, ..WARM }, "the second process loaded 11 of 12 functions");
        let empty = Report { functions: 0, compiled: 0, ..COLD };
        check(empty, empty, &format!("{SAMPLE} has no function that this machine can run"));
    }
}
