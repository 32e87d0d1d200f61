//! Why there was no hit.

use std::fmt;

use crate::key::SIGNATURE;

/// The most changes that a message lists.
const SHOWN_CHANGES: usize = 5;

/// The reason for a miss. It is advice for people; nothing about correctness rests on it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Miss {
    /// The cache holds nothing for this unit.
    FirstTime,
    /// These inputs differ from those of the most similar entry.
    InputsChanged(Vec<Change>),
    /// This is the first lookup that gives something else than when the overload was last compiled.
    DependenciesChanged(Vec<Change>),
    /// A lookup could not be repeated, for this reason.
    Unresolved(String),
    /// The overload was cached once, but its entry has been removed.
    Evicted,
    /// The overload's last compile was uncachable.
    Refused,
    /// The entry failed a check, for this reason.
    Damaged(String),
    /// The entry needs a signature, and has no valid one, for this reason.
    Untrusted(String),
    /// There is an entry, but the store [verifies](crate::StoreBuilder::verify) it by compiling.
    Verifying,
    /// The entry has this format version, which this release does not read.
    OtherFormat(u16),
    /// The entry is whole, but the compiler rejected it, for this reason.
    NotRebuilt(String),
    /// The storage failed, for this reason.
    Unavailable(String),
    /// The cache is switched off, or has nowhere to look.
    Disabled,
}

/// An input or a dependency that changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The name of the input, or the description of the lookup.
    pub name: String,
    /// The earlier and the present value, where both are shown.
    pub values: Option<(String, String)>,
}

impl Miss {
    /// Whether the overload is new to the cache, rather than one that it failed to serve.
    pub fn is_new(&self) -> bool {
        match self {
            Self::FirstTime | Self::Refused | Self::Disabled => true,
            Self::InputsChanged(changes) => changes.iter().any(|change| change.name == SIGNATURE),
            _ => false,
        }
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FirstTime => f.write_str("first time"),
            Self::InputsChanged(changes) | Self::DependenciesChanged(changes) => {
                for (i, change) in changes.iter().take(SHOWN_CHANGES).enumerate() {
                    write!(f, "{}{change}", if i == 0 { "" } else { ", " })?;
                }
                match changes.len().saturating_sub(SHOWN_CHANGES) {
                    0 => Ok(()),
                    rest => write!(f, ", and {rest} more"),
                }
            }
            Self::Unresolved(why) => write!(f, "a dependency cannot be checked: {why}"),
            Self::Evicted => f.write_str("its entry was evicted"),
            Self::Refused => f.write_str("it could not be cached before"),
            Self::Damaged(why) => write!(f, "its entry is damaged: {why}"),
            Self::Untrusted(why) => write!(f, "its entry is not trusted: {why}"),
            Self::Verifying => f.write_str("to verify its entry"),
            Self::OtherFormat(version) => write!(f, "its entry has format version {version}"),
            Self::NotRebuilt(why) => write!(f, "its entry cannot be rebuilt: {why}"),
            Self::Unavailable(why) => write!(f, "the cache is unavailable: {why}"),
            Self::Disabled => f.write_str("the cache is off"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.values {
            _ if self.name == SIGNATURE => f.write_str("new signature"),
            Some((before, after)) if before.len() + after.len() <= 80 => {
                write!(f, "{} changed from {before:?} to {after:?}", self.name)
            }
            _ => write!(f, "{} changed", self.name),
        }
    }
}
