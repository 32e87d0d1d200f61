//! What the benchmarks share: their scratch folders, their inputs, and how they measure.

mod sides;

use std::path::PathBuf;
use std::{env, fs};

use tempfile::TempDir;

pub use self::sides::{Side, compare, criterion, repeat};

/// A fresh folder on the disk that holds the build, which is seldom a RAM disk as `/tmp` may be.
pub fn scratch() -> TempDir {
    let parent = target_dir().join("tmp");
    fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).expect("a scratch folder")
}

/// One of the modules that `cargo xtask bench wasmtime` fetches.
pub fn wasm_input(name: &str) -> Vec<u8> {
    let path = target_dir().join(format!("inputs/wasm/{name}.wasm"));
    fs::read(&path).unwrap_or_else(|cause| {
        panic!("cannot read {}: {cause}; run `cargo xtask bench wasmtime`", path.display())
    })
}

/// Prints a figure as `cargo xtask bench` reads it.
pub fn report(name: &str, value: f64) {
    println!("{name} = {value:.4}");
}

/// The middle one of `values`.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn target_dir() -> PathBuf {
    let executable = env::current_exe().expect("the benchmark's own path");
    // TARGET/release/deps/BENCHMARK
    executable.ancestors().nth(3).expect("a benchmark that Cargo built").into()
}
