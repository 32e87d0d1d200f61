//! The `release` suite: jitkit as a stranger gets it, in a folder outside the checkout.

pub(super) mod crates;
mod outside;
pub(super) mod platforms;
pub(super) mod wheel;
