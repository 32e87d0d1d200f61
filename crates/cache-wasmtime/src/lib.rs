//! A compile cache for wasmtime, with a checksum on every entry.
//!
//! ```no_run
//! let store = jitkit_cache::open()?;
//! let engine = wasmtime::Engine::default();
//! let wasm = std::fs::read("plugin.wasm")?;
//! let module = jitkit_cache_wasmtime::load_module(&store, &engine, "plugin", &wasm)?.artifact;
//! # Ok::<_, wasmtime::Error>(())
//! ```
//!
//! A hit runs machine code from the store without validating it, as wasmtime's own cache does, so
//! the store must be as trusted as the program itself. A store on disk checks who can write to it.

mod artifact;
mod inputs;
mod load;

pub use jitkit_cache_core::{Origin, Overload, Store};
#[cfg(feature = "component-model")]
pub use load::load_component;
pub use load::load_module;
