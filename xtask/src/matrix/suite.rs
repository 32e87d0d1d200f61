//! Runs one package's test programs, as cargo would.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::deadline;
use super::member::Member;
use super::platform::Platform;
use super::runner::Runner;
use super::table::{Outcome, Skipped};

/// How a test's reason ends when it lacks Redis or MinIO.
const LACKS_A_SERVER: &str = "see `cargo xtask servers`";

pub(super) fn run<'a>(
    platform: &Platform,
    runner: &Runner<'_>,
    member: &Member,
    programs: impl Iterator<Item = &'a Path>,
) -> Result<Outcome> {
    let mut programs = programs.peekable();
    if programs.peek().is_none() {
        return Ok(Outcome::Left("its tests are `cargo xtask ci`'s pytest, docs or benchmarks"));
    }
    let not_run = NamedTempFile::new().context("cannot make a temporary file")?;
    let (mut passed, mut failed) = (0, Vec::new());
    for program in programs {
        let name = program.file_name().unwrap_or_default().display();
        eprintln!("--> {}: {name}", member.row());
        let mut command = runner.command(program);
        command.current_dir(member.folder()).env("CARGO_MANIFEST_DIR", member.folder());
        command.env("JITKIT_TEST_NOT_RUN", not_run.path());
        match deadline::run(&mut command, deadline::PROGRAM).and_then(|text| count_passed(&text)) {
            Ok(count) => passed += count,
            Err(error) => failed.push(format!("{name}: {error}")),
        }
    }
    ensure!(failed.is_empty(), failed.join("; "));
    if passed == 0 {
        return Ok(Outcome::Checked);
    }

    let lines = fs::read_to_string(&not_run).context("cannot read the list of tests not run")?;
    let skipped = Vec::from_iter(lines.lines().map(|line| skipped(line, platform.is_windows())));
    // To its harness, a test that could not run has passed.
    Ok(Outcome::Ran { count: passed.saturating_sub(skipped.len()), skipped })
}

/// Reads the harness's last word. Without it, the program has quit before its tests were over.
fn count_passed(output: &str) -> Result<usize> {
    let result = output.rsplit_once("test result: ok. ").map(|(_, counts)| counts);
    let count = result.and_then(|counts| counts.split_once(" passed")?.0.parse().ok());
    count.context("it gave no result")
}

/// Reads a line `name: reason`.
fn skipped(line: &str, on_windows: bool) -> Skipped {
    let reason = line.split_once(": ").map_or("no reason given", |(_, reason)| reason);
    if on_windows && reason.ends_with(LACKS_A_SERVER) {
        return Skipped::Left("they start Redis or MinIO, which we do not install for Windows");
    }
    Skipped::Unavailable(reason.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_the_last_one_and_silence_is_no_success() {
        let output = "test result: ok. 1 passed; 0 failed\r\ntest result: ok. 12 passed; 0 failed";
        assert_eq!(count_passed(output).unwrap(), 12);
        assert!(count_passed("running 3 tests\n").is_err());
    }

    #[test]
    fn only_a_missing_server_is_excused_and_only_on_windows() {
        let line = "s3::put: minio is not on the PATH: see `cargo xtask servers`";
        assert!(matches!(skipped(line, true), Skipped::Left(_)));
        assert!(matches!(skipped(line, false), Skipped::Unavailable(_)));
        assert!(matches!(skipped("disk: it needs root", true), Skipped::Unavailable(_)));
    }
}
