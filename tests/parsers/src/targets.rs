//! The list of targets. Each file below has one's `run` and `seeds`.

mod aws;
mod bundle;
mod command;
mod dump;
mod entry;
mod manifest;
mod parcel;
mod profile;
mod pystats;
mod reply;
mod sample;
mod settings;

/// A parser, and what must hold of it whatever its input.
#[derive(Debug)]
pub struct Target {
    /// Its name on the command line.
    pub name: &'static str,
    /// Panics at a fault. Otherwise it says whether the parser accepted the input.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that are accepted, for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: &[Target] = &[
    Target { name: "entry", run: entry::run, seeds: entry::seeds },
    Target { name: "manifest", run: manifest::run, seeds: manifest::seeds },
    Target { name: "parcel", run: parcel::run, seeds: parcel::seeds },
    Target { name: "reply", run: reply::run, seeds: reply::seeds },
    Target { name: "aws", run: aws::run, seeds: aws::seeds },
    Target { name: "bundle", run: bundle::run, seeds: bundle::seeds },
    Target { name: "dump", run: dump::run, seeds: dump::seeds },
    Target { name: "pystats", run: pystats::run, seeds: pystats::seeds },
    Target { name: "profile", run: profile::run, seeds: profile::seeds },
    Target { name: "settings", run: settings::run, seeds: settings::seeds },
];

impl Target {
    /// The target called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }
}
