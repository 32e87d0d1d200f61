//! `jitkit cache status`: what the cache holds, how it is set up, and what it has saved.

use jitkit_cache_admin::{self as admin, RemoteStatus};

use super::error::Error;
use super::place::Place;
use crate::outcome::{self, Outcome};
use crate::quantity::{duration, grouped, size};
use crate::report::Column::Left;
use crate::report::{Cell, Format, Report};

#[derive(clap::Args)]
pub(crate) struct Status {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let status = self.place.with_remote()?.status()?;
        let outcome =
            Outcome::fine(self.format.render(&status, |report| describe(&status, report)));
        Ok(match status.remote {
            Some(RemoteStatus { url, answer: Err(error), .. }) => {
                outcome.with_error(outcome::Status::Problem, format!("cannot use {url}: {error}"))
            }
            _ => outcome,
        })
    }
}

fn describe(status: &admin::Status, report: &mut Report) {
    let admin::Status { contents, settings, .. } = status;
    let if_any = |number| if number > 0 { grouped(number) } else { String::new() };
    let rate = match status.hits as f64 + status.misses as f64 {
        0.0 => String::new(),
        all => format!(" ({:.1}%)", 100.0 * status.hits as f64 / all),
    };
    let root = status.root.display();
    let held = [
        ("root", format!("{root}{}", if status.exists { "" } else { " (no cache yet)" })),
        ("size", format!("{} of {}", size(contents.bytes), size(settings.max_size))),
        ("entries", grouped(contents.entries)),
        ("manifests", if_any(contents.manifests)),
        ("in another format", if_any(contents.other_format)),
        ("unreadable", if_any(contents.unreadable)),
        ("hits", grouped(status.hits) + &rate),
        ("hits from the remote", if_any(status.remote_hits)),
        ("misses", grouped(status.misses)),
        ("uncachable", if_any(status.uncachable)),
        ("compile time saved", duration(status.time_saved)),
    ];
    section(report, "cache", held);
    let read_only: Vec<_> = settings.read_only.iter().map(|path| path.to_string_lossy()).collect();
    let key_ids: Vec<_> = settings.key_ids.iter().map(ToString::to_string).collect();
    let chosen = [
        ("mode", settings.mode_name().into()),
        ("sharing", settings.sharing_name().into()),
        ("read-only folders", read_only.join(", ")),
        ("signs with", key_ids.first().cloned().unwrap_or_default()),
        ("also accepts", key_ids.get(1..).unwrap_or_default().join(", ")),
    ];
    section(report, "settings", chosen);
    if let Some(remote) = &status.remote {
        let answer = remote.answer.as_ref().map(|&time| format!("in {}", duration(time)));
        let reached = [
            ("url", remote.url.clone()),
            ("access", if remote.read_only { "read-only" } else { "read and write" }.into()),
            ("timeout", duration(remote.timeout)),
            ("answers", answer.unwrap_or_else(|_| "no".into())),
        ];
        section(report, "remote", reached);
    }
}

/// Leaves out the facts that are empty.
fn section<const N: usize>(report: &mut Report, title: &'static str, facts: [(&str, String); N]) {
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let rows = facts.map(|(name, value)| vec![Cell::new(name), Cell::new(value)]);
    report.table(&[Left(title), Left("")], rows);
}
