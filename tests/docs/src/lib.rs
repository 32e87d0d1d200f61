//! Compiles and runs the Rust examples of each page.

#[cfg(doctest)]
mod released;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide.md")]
mod guide {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/cache-command.md")]
mod cache_command {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/cranelift.md")]
mod cranelift {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/refnanny.md")]
mod refnanny {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/backends.md")]
mod backends {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/stats.md")]
mod stats {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/wasmtime.md")]
mod wasmtime {}
