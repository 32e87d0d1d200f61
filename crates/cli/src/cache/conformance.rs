//! `jitkit cache conformance`: checks that a remote behaves as the cache expects.

use std::env;

use jitkit_cache::{ErrorKind, Keyring, Settings, Verdict};
use jitkit_cache_admin as admin;
use serde::Serialize;

use super::error::Error;
use super::open::KEY_FILE;
use crate::outcome::{Outcome, Status};
use crate::quantity::count;
use crate::report::Column::Left;
use crate::report::{Cell, Format};

#[derive(clap::Args)]
pub(crate) struct Conformance {
    /// The remote, in place of JITKIT_CACHE_REMOTE
    url: Option<String>,
    /// Write nothing, and check only the rules that need no write
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Row {
    rule: &'static str,
    verdict: &'static str,
    reason: Option<String>,
}

const FAILED: &str = "failed";

impl Conformance {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let rows: Vec<_> = self.remote()?.check_conformance().map(Row::of).collect();
        let outcome = Outcome::fine(self.format.render(&rows, |report| {
            let cells = |row: &Row| {
                [row.rule, row.verdict, row.reason.as_deref().unwrap_or("")].map(Cell::new).into()
            };
            report.table(&[Left("rule"), Left("verdict"), Left("why")], rows.iter().map(cells));
        }));
        Ok(match rows.iter().filter(|row| row.verdict == FAILED).count() as u64 {
            0 => outcome,
            failed => {
                outcome.with_error(Status::Problem, format!("it breaks {}", count(failed, "rule")))
            }
        })
    }

    fn remote(&self) -> Result<jitkit_cache::Remote, admin::Error> {
        // Nothing is signed or loaded, so any key will do.
        let settings = Settings::from_vars(|name| env::var_os(name).filter(|_| name != KEY_FILE))?;
        let mut settings = self.url.iter().fold(settings, Settings::remote);
        if self.read_only {
            settings = settings.remote_read_only(true);
        }
        settings.keyring(Keyring::ed25519([0; 32])).in_force()?.remote.ok_or(admin::Error::NoRemote)
    }
}

impl Row {
    fn of(Verdict { rule, result, .. }: Verdict) -> Self {
        let verdict = match result.as_ref().map_err(|error| error.kind()) {
            Ok(()) => "passed",
            Err(ErrorKind::Unsupported) => "skipped",
            Err(_) => FAILED,
        };
        Self { rule, verdict, reason: result.err().map(|error| error.to_string()) }
    }
}
