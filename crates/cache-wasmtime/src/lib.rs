//! A checked, memory-mapped compile cache for wasmtime modules and components.
