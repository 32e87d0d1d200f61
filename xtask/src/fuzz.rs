//! `cargo xtask fuzz`: runs libFuzzer on the targets in `tests/parsers`, one after another.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::tool;
use crate::workspace::Workspace;

/// Coverage without a sanitizer, which stable Rust can give. The parsers have no `unsafe`.
const RUSTFLAGS: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// An input that takes more time or memory is a finding. What the command prints is dropped.
const FUZZER_FLAGS: [&str; 6] = [
    "-timeout=20",
    "-rss_limit_mb=1024",
    "-close_fd_mask=3",
    "-verbosity=0",
    "-print_funcs=0",
    "-print_final_stats=1",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The targets to run [default: all]
    targets: Vec<String>,
    /// How long to run each.
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<ExitCode> {
    let fuzzer = build(workspace)?;
    let all = workspace.command(&fuzzer).env_remove("FUZZ_TARGET").read()?;
    let all: Vec<_> = all.lines().map(String::from).collect();
    for target in &options.targets {
        ensure!(all.contains(target), "{target} is no target: there are {}", all.join(", "));
    }

    let (sh, mut status) = (&workspace.sh, ExitCode::SUCCESS);
    for target in if options.targets.is_empty() { &all } else { &options.targets } {
        eprintln!("\nFuzzing {target} for {} s.", options.seconds);
        let corpus = sh.create_dir(workspace.target.join("fuzz/corpus").join(target))?;
        let findings = sh.create_dir(format!("tests/parsers/findings/{target}"))?;
        let fuzz = (workspace.command(&fuzzer).quiet().arg(&corpus).args(FUZZER_FLAGS))
            .arg(format!("-max_total_time={}", options.seconds))
            .arg(format!("-artifact_prefix={}/", findings.display()))
            .env("FUZZ_TARGET", target)
            .env("FUZZ_CORPUS", &corpus)
            .env("JITKIT_CACHE_KEY_FILE", "tests/parsers/keys.txt");
        if fuzz.run().is_err() {
            eprintln!("{target} failed. `cargo test -p jitkit-test-parsers` repeats its finding.");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn build(workspace: &Workspace) -> Result<PathBuf> {
    let sh = &workspace.sh;
    tool::require(sh.cmd("c++"), "install a C++ compiler, for libFuzzer")?;
    sh.copy_file("Cargo.lock", "fuzz/Cargo.lock")?;
    // With a `--target`, the flags do not reach build scripts, which have no fuzzer to link to.
    let (host, folder) =
        (cmd!(sh, "rustc --print host-tuple").read()?, workspace.target.join("fuzz"));
    cmd!(sh, "cargo build --manifest-path fuzz/Cargo.toml --target {host} --target-dir {folder}")
        .env("RUSTFLAGS", RUSTFLAGS)
        .run()?;
    Ok(folder.join(host).join("debug/jitkit-fuzz"))
}
