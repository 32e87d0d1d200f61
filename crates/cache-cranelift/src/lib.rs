//! A persistent compile cache for any cranelift-module Module.
