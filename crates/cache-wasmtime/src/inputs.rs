//! What shapes the code that wasmtime compiles.

use std::hash::{Hash, Hasher};

use jitkit_cache_core::Inputs;
use wasmtime::Engine;

/// Raised when a fix to this adapter makes its earlier entries suspect.
const REVISION: &str = "1";

pub(crate) fn inputs(engine: &Engine, wasm: &[u8]) -> Inputs {
    let mut configuration = Transcript(Vec::with_capacity(4096));
    engine.precompile_compatibility_hash().hash(&mut configuration);
    Inputs::new()
        .code(wasm)
        // The hash below has the version only by default, and wasmtime loads code from any release
        // of its major version, even what a patch release has stopped miscompiling.
        .compiler_version(wasmtime_environ::VERSION)
        // The target, its CPU features, and every setting of the engine that reaches the compiler.
        .with("engine_configuration", &configuration.0)
        .shown("adapter_revision", REVISION)
}

/// Keeps the bytes that a `Hash` writes, since wasmtime offers its configuration in no other form.
/// Another build may write other bytes for the same value, which costs a miss.
struct Transcript(Vec<u8>);

impl Hasher for Transcript {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        hasher.write(&self.0);
        hasher.finish()
    }
}
