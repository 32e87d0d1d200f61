//! What the benchmarks share: their scratch folders and their inputs.

use std::path::PathBuf;
use std::{env, fs};

use tempfile::TempDir;

/// A fresh folder on the disk that holds the build, which is seldom a RAM disk as `/tmp` may be.
pub fn scratch() -> TempDir {
    let parent = target_dir().join("tmp");
    fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).expect("a scratch folder")
}

/// One of the modules that `cargo xtask wasm-inputs` provides.
pub fn wasm_input(name: &str) -> Vec<u8> {
    let path = target_dir().join(format!("inputs/wasm/{name}.wasm"));
    fs::read(&path).unwrap_or_else(|cause| {
        panic!("cannot read {}: {cause}; run `cargo xtask wasm-inputs`", path.display())
    })
}

fn target_dir() -> PathBuf {
    let executable = env::current_exe().expect("the benchmark's own path");
    // TARGET/release/deps/BENCHMARK
    executable.ancestors().nth(3).expect("a benchmark that Cargo built").into()
}
