//! The project's development commands, run as `cargo xtask`. Each has a file of its name.

#![forbid(unsafe_code)]

mod cargo_deny;
mod ci;
mod codegen;
mod conda_forge;
mod cython_suite;
mod demo;
mod example;
mod python;
mod servers;
mod tool;
mod wasm_inputs;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use crate::workspace::Workspace;

/// jitkit's development commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run the checks that every change must pass.
    Ci(ci::Options),
    /// Write the files that are generated from others.
    Codegen(codegen::Options),
    /// Run Cython's own tests under its reference checker and under ours, and compare.
    CythonSuite,
    /// Compile a sample in one process, load it in a second, and show both times.
    Demo,
    /// Install the Redis and S3 servers that tests start, and print a PATH that has them.
    Servers,
    /// Fetch three real WebAssembly modules from npm, and print their folder.
    WasmInputs,
}

fn main() -> anyhow::Result<ExitCode> {
    let command = Command::parse();
    let workspace = Workspace::locate()?;
    match command {
        Command::Ci(options) => return ci::run(&workspace, &options),
        Command::Codegen(options) => codegen::run(&workspace, &options)?,
        Command::CythonSuite => cython_suite::run(&workspace)?,
        Command::Demo => demo::run(&workspace)?,
        Command::Servers => servers::run(&workspace)?,
        Command::WasmInputs => wasm_inputs::run(&workspace)?,
    }
    Ok(ExitCode::SUCCESS)
}
