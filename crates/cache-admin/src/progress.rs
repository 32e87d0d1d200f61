//! Telling the caller how far an operation has come.

use std::fmt;
use std::io::{self, Read};

/// How far one step of an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done.
    pub step: Step,
    /// The records done so far, or the bytes if the step [counts bytes](Step::counts_bytes).
    pub done: u64,
    /// The expected end of `done`, once known. Programs that use the cache meanwhile can change it.
    pub total: Option<u64>,
}

/// A step of an operation. It displays as one word, such as `verifying`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Counting records, for the status.
    Counting,
    /// Listing entries.
    Listing,
    /// Checking every byte of every record.
    Verifying,
    /// Removing records. The total is all records, of which some may stay.
    Removing,
    /// Writing a bundle.
    Exporting,
    /// Reading a bundle to its end, before anything is imported.
    CheckingBundle,
    /// Adding a bundle's records to the cache.
    Importing,
    /// Uploading what the remote lacks.
    Pushing,
}

impl Step {
    /// Whether the step counts the bytes of a bundle, rather than records.
    pub fn counts_bytes(self) -> bool {
        matches!(self, Self::CheckingBundle | Self::Importing)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Counting => "counting",
            Self::Listing => "listing",
            Self::Verifying => "verifying",
            Self::Removing => "removing",
            Self::Exporting => "exporting",
            Self::CheckingBundle => "checking",
            Self::Importing => "importing",
            Self::Pushing => "pushing",
        })
    }
}

/// The caller's callback, if there is one.
#[derive(Default)]
pub(crate) struct Reporter(Option<Box<dyn Fn(Progress) + Send + Sync>>);

impl Reporter {
    pub(crate) fn new(report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(report)))
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn report(&self, step: Step, done: u64, total: Option<u64>) {
        if let Some(report) = &self.0 {
            report(Progress { step, done, total });
        }
    }

    /// `source`, reporting each read.
    pub(crate) fn reading(&self, step: Step, source: impl Read, total: Option<u64>) -> impl Read {
        Reading { reporter: self, step, source, done: 0, total }
    }
}

impl fmt::Debug for Reporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reporter").finish_non_exhaustive()
    }
}

struct Reading<'a, R> {
    reporter: &'a Reporter,
    step: Step,
    source: R,
    done: u64,
    total: Option<u64>,
}

impl<R: Read> Read for Reading<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.source.read(buffer)?;
        self.done += len as u64;
        self.reporter.report(self.step, self.done, self.total);
        Ok(len)
    }
}
