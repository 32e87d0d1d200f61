//! `jitkit run`: a command with every Numba function cached, and a summary of what it compiled.

mod child;
mod summary;

use std::ffi::OsString;
use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::process::Command;

use jitkit_cache::{Mode, Settings, journal};
use tempfile::NamedTempFile;

use self::summary::Summary;
use crate::outcome::{Outcome, Status};
use crate::output::Replacement;
use crate::report::Format;

#[derive(clap::Args)]
pub(crate) struct Run {
    /// Exit with 1 if anything was compiled, or if nothing used the cache; and save nothing
    #[arg(long)]
    fail_on_compile: bool,
    /// Do not count what cannot be cached as such a failure
    #[arg(long, requires = "fail_on_compile")]
    allow_uncachable: bool,
    /// Write the summary to this file, instead of standard error
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List every function that was compiled, and not only the first 20
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
    /// The program and its arguments, after `--`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub(crate) fn run(&self) -> Outcome {
        self.try_run().unwrap_or_else(|outcome| outcome)
    }

    fn try_run(&self) -> Result<Outcome, Outcome> {
        let wrong_use = |why: String| Outcome::error(Status::WrongUse, why);
        match Settings::from_env().and_then(|settings| settings.in_force()) {
            Ok(settings) if settings.mode == Mode::Off => {
                return Err(wrong_use("JITKIT_CACHE is off".into()));
            }
            Ok(_) => {}
            Err(error) => return Err(wrong_use(error.to_string())),
        }
        // Open the output file first, so that a bad path fails before a command that may take
        // hours.
        let output = self
            .output
            .as_ref()
            .map(|path| Replacement::of(path).map_err(failed(format!("write {}", path.display()))));
        let output = output.transpose()?;
        let journal = NamedTempFile::new().map_err(failed("make a temporary file".into()))?;

        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command.env("JITKIT_NUMBA", "all").env(journal::VARIABLE, journal.path());
        if self.fail_on_compile {
            // Or else a run that fails would fill the cache, and the next would pass.
            command.env("JITKIT_CACHE", "read-only");
        }
        let status = child::run(command).map_err(failed(format!("run {:?}", self.command[0])))?;

        let summary = Summary::read(BufReader::new(journal.as_file()));
        let text =
            self.format.render(&summary, |report| summary.describe(report, self.all, status != 0));
        let outcome = match output {
            Some(file) => write(file, &text).map_err(failed("write the summary".into()))?,
            None => Outcome::aside(text),
        };
        Ok(match self.problem(&summary) {
            _ if status != 0 => outcome.with_exit_status(status),
            Some(problem) => outcome.with_error(Status::Problem, problem),
            None => outcome,
        })
    }

    fn problem(&self, summary: &Summary) -> Option<&'static str> {
        match summary {
            Summary { not_uploaded: 1.., .. } => Some(
                "not everything reached the remote; `jitkit cache push` tries again, or says why it cannot",
            ),
            _ if !self.fail_on_compile => None,
            _ if summary.is_empty() => Some("nothing used the cache, so nothing was checked"),
            Summary { compiled: 1.., .. } => Some("the cache lacked something"),
            Summary { uncachable: 1.., .. } if !self.allow_uncachable => {
                Some("something cannot be cached; `--allow-uncachable` lets that pass")
            }
            _ => None,
        }
    }
}

fn write(mut file: Replacement, text: &str) -> io::Result<Outcome> {
    write!(file.file(), "{}", anstream::adapter::strip_str(text))?;
    file.commit().map(|()| Outcome::fine(String::new()))
}

fn failed(action: String) -> impl Fn(io::Error) -> Outcome {
    move |cause| Outcome::error((&cause).into(), format!("cannot {action}: {cause}"))
}
