//! The project's development commands, run as `cargo xtask`. Each has a file of its name.

#![forbid(unsafe_code)]

mod bench;
mod ci;
mod codegen;
mod conda_forge;
mod demo;
mod example;
mod fuzz;
mod generated;
mod matrix;
mod python;
mod servers;
mod stress;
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
    /// Run the benchmarks, and compare their ratios with their targets and with a baseline.
    Bench(bench::Options),
    /// Run the checks that every change must pass.
    Ci(ci::Options),
    /// Write the files that are generated from others.
    Codegen(codegen::Options),
    /// Compile a sample in one process, load it in a second, and show both times.
    Demo,
    /// Fuzz each of our parsers.
    Fuzz(fuzz::Options),
    /// Write the lock files of the Python environments, after a change in pyproject.toml.
    Lock,
    /// Test or check the crates on other platforms, and each crate alone.
    Matrix(matrix::Options),
    /// Package the crates, build the wheels into target/dist, and use them from outside the checkout.
    Release,
    /// Install the servers that tests start, and print a PATH that has them.
    Servers,
    /// Put the cache through kills, damage, a full disk and failing file operations.
    Stress(stress::Options),
}

fn main() -> anyhow::Result<ExitCode> {
    let command = Command::parse();
    let workspace = Workspace::locate()?;
    match command {
        Command::Bench(options) => return bench::run(&workspace, &options),
        Command::Ci(options) => return ci::run(&workspace, &options),
        Command::Codegen(options) => codegen::run(&workspace, &options)?,
        Command::Demo => demo::run(&workspace)?,
        Command::Fuzz(options) => return fuzz::run(&workspace, &options),
        Command::Lock => python::uv::lock(&workspace)?,
        Command::Matrix(options) => return matrix::run(&workspace, &options),
        Command::Release => return ci::run(&workspace, &ci::Options::only("release")),
        Command::Servers => servers::run(&workspace)?,
        Command::Stress(options) => return stress::run(&workspace, &options),
    }
    Ok(ExitCode::SUCCESS)
}
