//! `jitkit cache status`: what the cache holds, how it is set up, and what it has saved.

use jitkit_cache_admin::{self as admin, RootStatus};

use super::error::Error;
use super::open::CacheArgs;
use crate::outcome::{self, Outcome};
use crate::quantity::{duration, grouped, size};
use crate::report::Column::Left;
use crate::report::{Cell, Format, Report};

#[derive(clap::Args)]
pub(crate) struct Status {
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let status = self.cache.with_remote()?.status();
        let outcome =
            Outcome::fine(self.format.render(&status, |report| describe(&status, report)));
        let add = |outcome: Outcome, problem| outcome.with_error(outcome::Status::Problem, problem);
        Ok(problems(&status).fold(outcome, add))
    }
}

fn problems(status: &admin::Status) -> impl Iterator<Item = String> {
    let of_roots = status.roots.iter().filter_map(|root| root.error.clone());
    let is_stuck = status.roots.iter().all(|root| !root.writable && !root.exists);
    let no_folder = "no cache folder can be written to; name one in JITKIT_CACHE_DIR";
    let of_remote = status.remote.as_ref().and_then(|remote| {
        let verb = if remote.answer.is_ok() { "write to" } else { "use" };
        Some(format!("cannot {verb} {}: {}", remote.url, remote.error()?))
    });
    of_roots.chain(is_stuck.then(|| no_folder.into())).chain(of_remote)
}

fn describe(status: &admin::Status, report: &mut Report) {
    let admin::Status { contents, settings, .. } = status;
    let if_any = |number| if number > 0 { grouped(number) } else { String::new() };
    let rate = match status.hits as f64 + status.misses as f64 {
        0.0 => String::new(),
        all => format!(" ({:.1}%)", 100.0 * status.hits as f64 / all),
    };
    let counts = [
        ("entries", grouped(contents.entries)),
        ("manifests", if_any(contents.manifests)),
        ("in another format", if_any(contents.other_format)),
        ("unreadable", if_any(contents.unreadable)),
        ("hits", grouped(status.hits) + &rate),
        ("hits from the remote", if_any(status.remote_hits)),
        ("misses", grouped(status.misses)),
        ("uncachable", if_any(status.uncachable)),
        ("remote errors", if_any(status.remote_errors)),
        ("waiting for upload", if_any(status.unsent)),
        ("compile time saved", duration(status.time_saved)),
    ];
    section(report, "cache", status.roots.iter().flat_map(root_facts).chain(counts));
    let read_only: Vec<_> = settings.read_only.iter().map(|path| path.to_string_lossy()).collect();
    let others = settings.key_ids.iter().filter(|&&id| Some(id) != settings.signer);
    let others: Vec<_> = others.map(ToString::to_string).collect();
    let chosen = [
        ("mode", settings.mode_name().into()),
        ("sharing", settings.sharing_name().into()),
        ("read-only folders", read_only.join(", ")),
        ("signs with", settings.signer.map(|id| id.to_string()).unwrap_or_default()),
        (if settings.signer.is_some() { "also accepts" } else { "accepts" }, others.join(", ")),
    ];
    section(report, "settings", chosen);
    if let Some(remote) = &status.remote {
        let answer = remote.answer.as_ref().map(|&time| format!("in {}", duration(time)));
        let access = match remote.write {
            _ if remote.read_only => "read-only",
            Some(Ok(())) => "read and write",
            Some(Err(_)) => "read, but a write fails",
            None => "",
        };
        let reached = [
            ("url", remote.url.clone()),
            ("access", access.into()),
            ("timeout", duration(remote.timeout)),
            ("answers", answer.unwrap_or_else(|_| "no".into())),
        ];
        section(report, "remote", reached);
    }
}

fn root_facts(root: &RootStatus) -> [(&'static str, String); 2] {
    let remark = match (root.exists, root.writable) {
        _ if root.error.is_some() => " (unusable)",
        (true, true) => "",
        (true, false) => " (not written to)",
        (false, true) => " (no cache yet)",
        (false, false) => " (cannot be made)",
    };
    let limit = root.max_size.map(|limit| format!(" of {}", size(limit))).unwrap_or_default();
    let is_in_use = root.error.is_none() && (root.exists || root.writable);
    let used = if is_in_use { size(root.bytes) + &limit } else { String::new() };
    [("root", format!("{}{remark}", root.root.display())), ("size", used)]
}

/// Leaves out the facts that are empty.
fn section(
    report: &mut Report,
    title: &'static str,
    facts: impl IntoIterator<Item = (&'static str, String)>,
) {
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let rows = facts.map(|(name, value)| vec![Cell::new(name), Cell::new(value)]);
    report.table(&[Left(title), Left("")], rows);
}
