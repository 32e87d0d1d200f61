//! The methods that count. `cargo xtask codegen` writes this file: do not edit it.

use crate::family::Declared;
use crate::{Counter, Detail, live};

/// An instruction family, as [`family!`](crate::family!) declares it. Its values are the
/// reasons why specializing can fail.
pub trait Family: Declared {
    /// A specialized instruction ran, and its guards held.
    #[inline(always)]
    fn hit() {
        Self::add(Counter::Hit, 1);
    }

    /// A specialized instruction's guard failed, and it fell back.
    #[inline(always)]
    fn miss() {
        Self::add(Counter::Miss, 1);
    }

    /// The generic instruction ran, while it waited to try specializing again.
    #[inline(always)]
    fn deferred() {
        Self::add(Counter::Deferred, 1);
    }

    /// A specialized instruction was turned back into the generic one.
    #[inline(always)]
    fn deopt() {
        Self::add(Counter::Deopt, 1);
    }

    /// The instruction ran in code that was not yet being specialized.
    #[inline(always)]
    fn unquickened() {
        Self::add(Counter::Unquickened, 1);
    }

    /// An attempt to specialize succeeded.
    #[inline(always)]
    fn specialization_success() {
        Self::add(Counter::SpecializationSuccess, 1);
    }

    /// Adds `count` to a counter.
    #[inline(always)]
    fn add(counter: Counter, count: u64) {
        live::add(Self::DECLARATION, counter, count);
    }

    /// Counts a failure to specialize, for this reason.
    #[inline(always)]
    fn fail(self) {
        live::fail(Self::DECLARATION, self.index());
    }

    /// Like [`fail`](Self::fail), with a row in the `detailed` table if details are on.
    #[inline(always)]
    fn fail_with(self, detail: impl FnOnce() -> Detail) {
        self.fail();
        live::note(Self::DECLARATION.name, Self::DECLARATION.reasons[self.index()], detail);
    }
}
