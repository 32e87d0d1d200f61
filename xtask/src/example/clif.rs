//! Reads the two lines that the `clif` example ends with.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};

const TIMING: &str = "defined _ functions in _ ms";
const COUNTS: &str = "_ compiled, _ loaded, _ uncachable; _ of _ runs passed; _ files skipped";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Report {
    pub(crate) functions: u32,
    /// The time it took to define them all, by compiling or by loading.
    pub(crate) milliseconds: f64,
    pub(crate) compiled: u32,
    pub(crate) loaded: u32,
    pub(crate) runs_passed: u32,
}

impl FromStr for Report {
    type Err = anyhow::Error;

    fn from_str(output: &str) -> Result<Self> {
        let mut lines = output.lines().rev();
        let [compiled, loaded, _uncachable, passed, runs, _skipped] = blanks(COUNTS, lines.next())?;
        let [functions, milliseconds] = blanks(TIMING, lines.next())?;
        ensure!(passed == runs, "only {passed} of {runs} runs passed");
        Ok(Self {
            functions: number(functions)?,
            milliseconds: number(milliseconds)?,
            compiled: number(compiled)?,
            loaded: number(loaded)?,
            runs_passed: number(passed)?,
        })
    }
}

/// The words of `line` that stand where `form` has a `_`. All other words must be equal.
fn blanks<'a, const N: usize>(form: &str, line: Option<&'a str>) -> Result<[&'a str; N]> {
    let line = line.unwrap_or_default();
    let pairs = || form.split(' ').zip(line.split(' '));
    let fits = form.split(' ').count() == line.split(' ').count()
        && pairs().all(|(wanted, word)| wanted == "_" || wanted == word);
    let words: Vec<_> =
        pairs().filter(|&(wanted, _)| wanted == "_").map(|(_, word)| word).collect();
    words
        .try_into()
        .ok()
        .filter(|_| fits)
        .with_context(|| format!("expected `{form}` from the example, found `{line}`"))
}

fn number<T: FromStr>(word: &str) -> Result<T> {
    word.parse().ok().with_context(|| format!("expected a number from the example, found `{word}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFINED: &str = "defined 12 functions in 3.456 ms";
    const PASSED: &str =
        "7 compiled, 4 loaded, 1 uncachable; 80 of 80 runs passed; 2 files skipped";

    #[track_caller]
    fn check(lines: &[&str], expected: Result<Report, &str>) {
        let output: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        match (output.parse::<Report>(), expected) {
            (Err(error), Err(part)) => assert!(error.to_string().contains(part), "{error}"),
            (actual, expected) => assert_eq!(actual.unwrap(), expected.unwrap()),
        }
    }

    #[test]
    fn reads_the_last_two_lines() {
        let report =
            Report { functions: 12, milliseconds: 3.456, compiled: 7, loaded: 4, runs_passed: 80 };
        check(&["skipped a.clif: needs avx512", DEFINED, PASSED], Ok(report));
    }

    #[test]
    fn refuses_output_of_another_form() {
        check(&[], Err("expected `_ compiled, _ loaded"));
        check(&[PASSED], Err("expected `defined _ functions in _ ms`"));
        check(&["defined 12 functions in 3.456 s", PASSED], Err("found `defined 12"));
        check(&["defined 12 functions in 3.456", PASSED], Err("found `defined 12"));
        check(&["defined no functions in 3.456 ms", PASSED], Err("a number"));
    }

    #[test]
    fn refuses_a_failed_run() {
        check(&[DEFINED, &PASSED.replace("80 of", "79 of")], Err("only 79 of 80"));
    }
}
