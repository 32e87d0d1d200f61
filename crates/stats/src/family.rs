//! Declaring families, and measuring a piece of work.

use std::sync::Arc;

use crate::live::{self, Declaration};
use crate::{Counter, Detail, Snapshot};

/// Declares an instruction family, as an enum of the reasons why specializing it can fail.
///
/// The enum implements [`Family`](crate::Family), so a reason of one family cannot be counted
/// against another. Families of one name are summed.
///
/// ```
/// jitkit_stats::family! {
///     pub enum BinaryAdd("binary_add") { MixedTypes = "mixed types" }
///     pub enum Resume("resume") {}
/// }
/// ```
#[macro_export]
macro_rules! family {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis enum $family:ident($name:literal) {
            $($(#[$reason_attribute:meta])* $reason:ident = $text:literal),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $family {
            $($(#[$reason_attribute])* #[doc = $text] $reason,)*
        }

        const _: () = {
            ::std::thread_local! {
                static SLOT: $crate::__private::Slot = const { $crate::__private::Slot::new() };
            }

            impl $crate::__private::Declared for $family {
                const DECLARATION: &'static $crate::__private::Declaration =
                    &$crate::__private::Declaration { name: $name, reasons: &[$($text),*], slot: SLOT };

                #[inline(always)]
                fn index(self) -> usize {
                    match self {
                        $(Self::$reason => Self::$reason as usize,)*
                    }
                }
            }

            impl $crate::Family for $family {}
        };
    )*};
}

/// The part of [`Family`](crate::Family) that [`family!`] writes.
pub trait Declared: Copy {
    /// The family.
    const DECLARATION: &'static Declaration;

    /// This reason's place in the declaration.
    fn index(self) -> usize;
}

/// A family that is named at run time, as by a guest language. Counting takes a lock.
#[derive(Clone, Debug)]
pub struct DynamicFamily(Arc<str>);

impl DynamicFamily {
    /// The family of this name. It appears in snapshots once it has counted something.
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Adds `count` to a counter.
    pub fn add(&self, counter: Counter, count: u64) {
        live::add_slowly(&self.0, counter, count);
    }

    /// Counts a failure to specialize. Past the [limit](crate::set_detail_limit), new reasons are
    /// counted as `other`.
    pub fn fail(&self, reason: &str) {
        live::fail_slowly(&self.0, reason);
    }

    /// Counts a row of the `detailed` table, if details are on, and nothing else.
    pub fn note(&self, reason: &str, detail: impl FnOnce() -> Detail) {
        live::note(&self.0, reason, detail);
    }
}

/// Runs `work`, and returns what all threads counted meanwhile. Taking it counts nothing.
pub fn delta<T>(work: impl FnOnce() -> T) -> (T, Snapshot) {
    let before = live::snapshot();
    let result = work();
    (result, live::snapshot() - &before)
}

/// Runs `work`, and returns what this thread counted meanwhile. Use it in tests, which run side
/// by side.
pub fn thread_delta<T>(work: impl FnOnce() -> T) -> (T, Snapshot) {
    live::thread_delta(work)
}
