//! Counts what happened, and prints what the user should know of it.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use jitkit_cache_cranelift::Origin;

/// The error that skips a file rather than failing it.
#[derive(Debug)]
pub(crate) struct Skip(String);

impl Skip {
    pub(crate) fn because(reason: impl Into<String>) -> anyhow::Error {
        anyhow::Error::msg(Self(reason.into()))
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    compiled: usize,
    loaded: usize,
    uncachable: usize,
    defining: Duration,
    runs: usize,
    passed: usize,
    skipped_files: usize,
    failed_files: usize,
}

impl Tally {
    pub(crate) fn defined(&mut self, path: &Path, name: &str, origin: &Origin, time: Duration) {
        self.defining += time;
        match origin {
            Origin::Loaded => self.loaded += 1,
            Origin::Uncachable(reason) => {
                println!("uncachable {}: {name}: {reason}", path.display());
                self.uncachable += 1;
            }
            _ => self.compiled += 1,
        }
    }

    pub(crate) fn ran(&mut self, path: &Path, outcome: Result<(), String>) {
        self.runs += 1;
        match outcome {
            Ok(()) => self.passed += 1,
            Err(message) => eprintln!("FAILED {}: {message}", path.display()),
        }
    }

    /// Records a file that did not get as far as its run lines.
    pub(crate) fn stopped(&mut self, path: &Path, error: &anyhow::Error) {
        if error.is::<Skip>() {
            println!("skipped {}: {error}", path.display());
            self.skipped_files += 1;
        } else {
            eprintln!("FAILED {}: {error:#}", path.display());
            self.failed_files += 1;
        }
    }

    pub(crate) fn all_passed(&self) -> bool {
        self.passed == self.runs && self.failed_files == 0
    }
}

/// The last two lines of output. Scripts read them, so their form is fixed.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { compiled, loaded, uncachable, runs, passed, skipped_files, .. } = self;
        let functions = compiled + loaded + uncachable;
        let milliseconds = self.defining.as_secs_f64() * 1e3;
        writeln!(f, "defined {functions} functions in {milliseconds:.3} ms")?;
        write!(f, "{compiled} compiled, {loaded} loaded, {uncachable} uncachable; ")?;
        write!(f, "{passed} of {runs} runs passed; {skipped_files} files skipped")
    }
}
