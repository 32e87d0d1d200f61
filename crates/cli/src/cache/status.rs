//! `jitkit cache status`: what the cache holds, how it is set up, and what it has saved.

use std::path::{self, Path};
use std::time::Duration;

use jitkit_cache::inspect::{Content, Fault};
use jitkit_cache::{InForce, Keyring, Mode, Remote};
use jitkit_cache_fs::{Maintenance, Usage};
use serde::Serialize;

use super::error::Error;
use super::place::{self, Place};
use super::walk::{self, Depth};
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

#[derive(Serialize)]
struct State {
    root: String,
    exists: bool,
    #[serde(flatten)]
    contents: Contents,
    hits: u64,
    remote_hits: u64,
    misses: u64,
    saved_seconds: f64,
    settings: Chosen,
    remote: Option<Reached>,
}

#[derive(Default, Serialize)]
struct Contents {
    bytes: u64,
    entries: u64,
    manifests: u64,
    other_format: u64,
    unreadable: u64,
}

#[derive(Serialize)]
struct Chosen {
    mode: &'static str,
    max_size: u64,
    sharing: &'static str,
    read_only: Vec<String>,
    /// The ids, the signer's first.
    key_ids: Vec<String>,
}

#[derive(Serialize)]
struct Reached {
    url: String,
    read_only: bool,
    timeout_seconds: f64,
    answer_seconds: Option<f64>,
    error: Option<String>,
}

impl Status {
    pub(super) fn run(&self) -> Result<Outcome, Error> {
        let settings = self.place.settings()?;
        let cache = place::open(&settings)?;
        let usage: Usage = cache.as_ref().map(Maintenance::usage).transpose()?.unwrap_or_default();
        let state = State {
            root: shown(place::root(&settings)?.path()),
            exists: cache.is_some(),
            contents: cache.as_ref().map(Contents::of).transpose()?.unwrap_or_default(),
            hits: usage.hits,
            remote_hits: usage.remote_hits,
            misses: usage.misses,
            saved_seconds: Duration::from_micros(usage.saved_micros).as_secs_f64(),
            settings: Chosen::of(&settings),
            remote: settings.remote.as_ref().map(Reached::of),
        };
        let outcome = Outcome::fine(self.format.render(&state, |report| state.describe(report)));
        Ok(match state.remote {
            Some(Reached { url, error: Some(error), .. }) => {
                outcome.with_error(outcome::Status::Problem, format!("cannot use {url}: {error}"))
            }
            _ => outcome,
        })
    }
}

fn shown(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).display().to_string()
}

impl Contents {
    fn of(cache: &Maintenance) -> Result<Self, Error> {
        let mut contents = Self::default();
        walk::each_record(cache, "counting", |address, listed| {
            let Some(opened) = walk::open(cache, address, Depth::Metadata) else { return Ok(()) };
            contents.bytes += listed.len;
            match opened.map(|it| it.description.content) {
                Ok(Content::Entry { .. }) => contents.entries += 1,
                Ok(Content::Manifest { .. }) => contents.manifests += 1,
                Err(Fault::OtherFormat(_)) => contents.other_format += 1,
                Err(Fault::Damaged(_) | Fault::Io(_)) => contents.unreadable += 1,
            }
            Ok(())
        })?;
        Ok(contents)
    }
}

impl Chosen {
    fn of(settings: &InForce) -> Self {
        Self {
            mode: match settings.mode {
                Mode::Off => "off",
                Mode::Verify => "verify",
                _ => "on",
            },
            max_size: settings.dir_options.size_limit(),
            sharing: if settings.dir_options.is_shared_with_group() { "group" } else { "user" },
            read_only: settings.read_only.iter().map(|folder| shown(folder)).collect(),
            key_ids: settings
                .keyring
                .iter()
                .flat_map(Keyring::ids)
                .map(|id| id.to_string())
                .collect(),
        }
    }
}

impl Reached {
    fn of(remote: &Remote) -> Self {
        let (endpoint, answer) = (remote.endpoint(), remote.ping());
        Self {
            // An endpoint displays without its secrets.
            url: endpoint.to_string(),
            read_only: endpoint.is_read_only(),
            timeout_seconds: endpoint.timeout().as_secs_f64(),
            answer_seconds: answer.as_ref().ok().map(Duration::as_secs_f64),
            error: answer.err().map(|error| error.to_string()),
        }
    }
}

impl State {
    fn describe(&self, report: &mut Report) {
        let Self { contents, settings, .. } = self;
        let if_any = |number| if number > 0 { grouped(number) } else { String::new() };
        let rate = match self.hits as f64 + self.misses as f64 {
            0.0 => String::new(),
            all => format!(" ({:.1}%)", 100.0 * self.hits as f64 / all),
        };
        let held = [
            ("root", format!("{}{}", self.root, if self.exists { "" } else { " (no cache yet)" })),
            ("size", format!("{} of {}", size(contents.bytes), size(settings.max_size))),
            ("entries", grouped(contents.entries)),
            ("manifests", if_any(contents.manifests)),
            ("in another format", if_any(contents.other_format)),
            ("unreadable", if_any(contents.unreadable)),
            ("hits", grouped(self.hits) + &rate),
            ("hits from the remote", if_any(self.remote_hits)),
            ("misses", grouped(self.misses)),
            ("compile time saved", seconds(self.saved_seconds)),
        ];
        section(report, "cache", held);
        let chosen = [
            ("mode", settings.mode.into()),
            ("sharing", settings.sharing.into()),
            ("read-only folders", settings.read_only.join(", ")),
            ("signs with", settings.key_ids.first().cloned().unwrap_or_default()),
            ("also accepts", settings.key_ids.get(1..).unwrap_or_default().join(", ")),
        ];
        section(report, "settings", chosen);
        if let Some(remote) = &self.remote {
            let reached = [
                ("url", remote.url.clone()),
                ("access", if remote.read_only { "read-only" } else { "read and write" }.into()),
                ("timeout", seconds(remote.timeout_seconds)),
                (
                    "answers",
                    remote.answer_seconds.map_or("no".into(), |it| format!("in {}", seconds(it))),
                ),
            ];
            section(report, "remote", reached);
        }
    }
}

fn seconds(seconds: f64) -> String {
    duration(Duration::from_secs_f64(seconds))
}

/// Leaves out the facts that are empty.
fn section<const N: usize>(report: &mut Report, title: &'static str, facts: [(&str, String); N]) {
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let rows = facts.map(|(name, value)| vec![Cell::new(name), Cell::new(value)]);
    report.table(&[Left(title), Left("")], rows);
}
