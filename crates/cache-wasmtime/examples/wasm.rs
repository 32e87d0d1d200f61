//! Loads WebAssembly modules and components through the cache, and says how long each took.
//!
//! ```text
//! cargo run --release -p jitkit-cache-wasmtime --example wasm -- FILE.wasm...
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs};

use jitkit_cache_wasmtime::{Origin, Store, load_component, load_module};
use wasmtime::{Engine, Result};

fn main() -> ExitCode {
    let files: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    if files.is_empty() || files.iter().any(|file| file == "--help" || file == "-h") {
        eprintln!("usage: wasm FILE.wasm...");
        return ExitCode::from(2);
    }
    let store = match jitkit_cache::open() {
        Ok(store) => store,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    };

    let engine = Engine::default();
    let (mut compiled, mut loaded, mut status) = (0, 0, ExitCode::SUCCESS);
    for file in &files {
        let started = Instant::now();
        let (count, verb) = match load(&store, &engine, file) {
            Ok(Origin::Loaded) => (&mut loaded, "loaded"),
            Ok(_) => (&mut compiled, "compiled"),
            Err(error) => {
                eprintln!("error: {file:?}: {error:#}");
                status = ExitCode::FAILURE;
                continue;
            }
        };
        *count += 1;
        println!("{file:?}: {verb} in {:.2?}", started.elapsed());
    }
    println!("{compiled} compiled, {loaded} loaded");
    status
}

fn load(store: &Store, engine: &Engine, file: &Path) -> Result<Origin> {
    let wasm = fs::read(file)?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    Ok(match wasm.as_slice() {
        // After the magic and the version comes the layer, which is 1 for a component.
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => {
            load_component(store, engine, &name, &wasm)?.origin
        }
        _ => load_module(store, engine, &name, &wasm)?.origin,
    })
}
