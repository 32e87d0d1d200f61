//! What a compile turned out to depend on.

use indexmap::IndexMap;

use super::Fingerprint;

/// Each lookup, with the fingerprint of what it found, if it found anything, in the order recorded.
pub(crate) type DependencySet = IndexMap<String, Option<Fingerprint>>;

/// The lookups that a compile made: callees, globals, headers.
///
/// A lookup is text that the compiler can repeat in another process. An entry is a hit only while
/// every one of them gives what it gave then. They are checked in the order recorded, up to the
/// first change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    set: DependencySet,
    refusal: Option<String>,
}

impl Dependencies {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Notes what `lookup` found, *at the moment that the compiler used it*. Record a lookup that
    /// found nothing too, since what appears there later would shadow what was used in its place.
    ///
    /// Two results for one lookup make the overload uncachable: no one state could reproduce it.
    pub fn record(&mut self, lookup: &str, found: Option<Fingerprint>) {
        match self.set.get(lookup) {
            None => drop(self.set.insert(lookup.into(), found)),
            Some(earlier) if *earlier == found => {}
            Some(_) => self.refuse(format!("it was built from two different values of {lookup}")),
        }
    }

    /// Notes that a callee's code goes into this overload: the callee itself, which `lookup` found
    /// with the fingerprint `code`, and all that it depends on in turn.
    ///
    /// `rebase` rewords each of the callee's lookups so that it finds the same thing from this unit.
    pub fn inherit(
        &mut self,
        lookup: &str,
        code: Fingerprint,
        callee: &Self,
        rebase: impl Fn(&str) -> String,
    ) {
        self.record(lookup, Some(code));
        if let Some(reason) = callee.refusal() {
            self.refuse(reason);
        }
        for (lookup, found) in callee.iter() {
            self.record(&rebase(lookup), found);
        }
    }

    /// Makes the overload uncachable, as when it uses a value that has no fingerprint.
    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.refusal.get_or_insert_with(|| reason.into());
    }

    /// The first reason why the overload is uncachable.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// The lookups in the order recorded, each with what it found.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Option<Fingerprint>)> {
        self.set.iter().map(|(lookup, found)| (lookup.as_str(), *found))
    }

    pub(crate) fn from_set(set: DependencySet) -> Self {
        Self { set, refusal: None }
    }

    pub(crate) fn set(&self) -> &DependencySet {
        &self.set
    }
}
