//! Compiles and runs the Rust examples of each page.

#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/guide.md")]
mod guide {}

#[doc = include_str!("../../docs/cranelift.md")]
mod cranelift {}

#[doc = include_str!("../../docs/refnanny.md")]
mod refnanny {}

#[doc = include_str!("../../docs/stats.md")]
mod stats {}

#[doc = include_str!("../../docs/wasmtime.md")]
mod wasmtime {}
