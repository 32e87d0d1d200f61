//! Checking every record as a load would, and removing the damaged ones.

use jitkit_cache::Address;
use jitkit_cache::inspect::Fault;
use jitkit_cache_fs::Maintenance;
use serde::Serialize;

use crate::admin::{Admin, Intent};
use crate::error::Error;
use crate::progress::Step;
use crate::walk::{self, Depth};

/// What [`Admin::verify`] does about damage.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct VerifyOptions {
    repair: bool,
}

impl VerifyOptions {
    /// Only report it.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `true`, removes the damaged records. A file that may be someone else's is renamed.
    pub fn repair(self, repair: bool) -> Self {
        Self { repair }
    }
}

/// The result of [`Admin::verify`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// The records that pass every check.
    pub intact: u64,
    /// The records in another release's format. They are not checked, and are no damage.
    pub other_format: u64,
    /// The records that no release could load.
    pub damaged: Vec<Finding>,
    /// The records that could not be read. Nothing is known of these, so a repair leaves them.
    pub unreadable: Vec<Finding>,
}

/// A record that is damaged or unreadable.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its address, as `UNIT/KEY`.
    pub record: String,
    /// What is wrong.
    pub reason: String,
    /// What was done about it.
    pub repair: Option<Repair>,
}

/// How a damaged record's name was freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Repair {
    /// The file was deleted.
    Removed,
    /// The file may be someone else's, and is now `KEY.foreign-…`.
    Renamed,
}

impl Admin {
    /// Checks every byte of every record, in constant memory.
    ///
    /// # Errors
    ///
    /// If the cache cannot be listed, or a repair fails. Damage is a finding, and no error.
    pub fn verify(&self, options: VerifyOptions) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        for cache in self.open_all(Intent::Maintain)? {
            walk::each_record(&cache, &self.progress, Step::Verifying, |address, _| {
                let finding =
                    |reason, repair| Finding { record: address.to_string(), reason, repair };
                match walk::open(&cache, address, Depth::EveryByte) {
                    None => {}
                    Some(Ok(_)) => findings.intact += 1,
                    Some(Err(Fault::OtherFormat(_))) => findings.other_format += 1,
                    Some(Err(Fault::Io(cause))) => {
                        findings.unreadable.push(finding(cause.to_string(), None))
                    }
                    Some(Err(Fault::Damaged(reason))) => {
                        let repair = options.repair.then(|| repair(&cache, address)).transpose()?;
                        findings.damaged.push(finding(reason, repair));
                    }
                }
                Ok(())
            })?;
        }
        for found in [&mut findings.damaged, &mut findings.unreadable] {
            found.sort_by(|a, b| a.record.cmp(&b.record));
        }
        Ok(findings)
    }
}

fn repair(cache: &Maintenance, address: Address<'_>) -> Result<Repair, Error> {
    Ok(if cache.discard(address)? { Repair::Removed } else { Repair::Renamed })
}
