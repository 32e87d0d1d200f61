//! The counters. `cargo xtask codegen` writes this file from `counters.txt`: do not edit it.

use std::ops::{Index, IndexMut};

use serde::Serialize;

/// One of the counters that every family has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Counter {
    /// A specialized instruction ran, and its guards held.
    Hit,
    /// A specialized instruction's guard failed, and it fell back.
    Miss,
    /// The generic instruction ran, while it waited to try specializing again.
    Deferred,
    /// A specialized instruction was turned back into the generic one.
    Deopt,
    /// The instruction ran in code that was not yet being specialized.
    Unquickened,
    /// An attempt to specialize succeeded.
    SpecializationSuccess,
    /// An attempt to specialize failed.
    SpecializationFailure,
}

impl Counter {
    /// All of them.
    pub const ALL: &[Self] = &[
        Self::Hit,
        Self::Miss,
        Self::Deferred,
        Self::Deopt,
        Self::Unquickened,
        Self::SpecializationSuccess,
        Self::SpecializationFailure,
    ];

    /// Its name in dumps and reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hit => "hit",
            Self::Miss => "miss",
            Self::Deferred => "deferred",
            Self::Deopt => "deopt",
            Self::Unquickened => "unquickened",
            Self::SpecializationSuccess => "specialization_success",
            Self::SpecializationFailure => "specialization_failure",
        }
    }
}

/// A value for each [`Counter`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// A specialized instruction ran, and its guards held.
    pub hit: u64,
    /// A specialized instruction's guard failed, and it fell back.
    pub miss: u64,
    /// The generic instruction ran, while it waited to try specializing again.
    pub deferred: u64,
    /// A specialized instruction was turned back into the generic one.
    pub deopt: u64,
    /// The instruction ran in code that was not yet being specialized.
    pub unquickened: u64,
    /// An attempt to specialize succeeded.
    pub specialization_success: u64,
    /// An attempt to specialize failed.
    pub specialization_failure: u64,
}

impl Counts {
    pub(crate) const ZERO: Self = Self {
        hit: 0,
        miss: 0,
        deferred: 0,
        deopt: 0,
        unquickened: 0,
        specialization_success: 0,
        specialization_failure: 0,
    };
}

impl Index<Counter> for Counts {
    type Output = u64;

    fn index(&self, counter: Counter) -> &u64 {
        match counter {
            Counter::Hit => &self.hit,
            Counter::Miss => &self.miss,
            Counter::Deferred => &self.deferred,
            Counter::Deopt => &self.deopt,
            Counter::Unquickened => &self.unquickened,
            Counter::SpecializationSuccess => &self.specialization_success,
            Counter::SpecializationFailure => &self.specialization_failure,
        }
    }
}

impl IndexMut<Counter> for Counts {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        match counter {
            Counter::Hit => &mut self.hit,
            Counter::Miss => &mut self.miss,
            Counter::Deferred => &mut self.deferred,
            Counter::Deopt => &mut self.deopt,
            Counter::Unquickened => &mut self.unquickened,
            Counter::SpecializationSuccess => &mut self.specialization_success,
            Counter::SpecializationFailure => &mut self.specialization_failure,
        }
    }
}
