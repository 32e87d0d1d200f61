//! `jitkit cache`: its subcommands. Each parses its arguments, calls `jitkit-cache-admin`, and
//! describes the result.

mod conformance;
mod entry;
mod error;
mod explain;
mod export;
mod filter;
mod gc;
mod import;
mod keygen;
mod list;
mod open;
mod progress;
mod push;
mod status;
mod verify;

use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show where the cache is, its size, its settings, and what it has saved
    Status(status::Status),
    /// List the entries
    List(list::List),
    /// Show a unit's entries, and which inputs and dependencies differ between them
    Explain(explain::Explain),
    /// Check every byte of every record
    Verify(verify::Verify),
    /// Remove the least recently used records, and what killed processes left behind
    Gc(gc::Gc),
    /// Remove every record, and reset the counts of hits and misses
    Clear(gc::Clear),
    /// Write entries to one compressed, signed bundle
    Export(export::Export),
    /// Add the entries of a bundle to the cache
    Import(import::Import),
    /// Upload the entries that the remote lacks
    Push(push::Push),
    /// Make a secret and a public key, for bundles and remotes
    Keygen(keygen::Keygen),
    /// Check that a remote behaves as the cache expects
    Conformance(conformance::Conformance),
}

impl Command {
    pub(crate) fn run(&self) -> Outcome {
        match self {
            Self::Status(status) => status.run(),
            Self::List(list) => list.run(),
            Self::Explain(explain) => explain.run(),
            Self::Verify(verify) => verify.run(),
            Self::Gc(gc) => gc.run(),
            Self::Clear(clear) => clear.run(),
            Self::Export(export) => export.run(),
            Self::Import(import) => import.run(),
            Self::Push(push) => push.run(),
            Self::Keygen(keygen) => keygen.run(),
            Self::Conformance(conformance) => conformance.run(),
        }
        .unwrap_or_else(|error| Outcome::error(error.status(), error))
    }
}
