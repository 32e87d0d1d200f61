//! The steps of `ci`. To add one, write a function and give it a row in a table.

use std::collections::BTreeSet;

use anyhow::Result;
use xshell::cmd;

use super::python::{self, numba_suite, older_numba};
use super::release::{crates, wheel};
use super::{Context, hidden_items, layers, real_input};
use crate::python::pins::{
    NUMBA_0_61, NUMBA_0_62, NUMBA_0_63, NUMBA_0_64, NUMBA_0_65, NUMBA_0_66, NUMBA_0_67, NUMBA_0_68,
};
use crate::{cargo_deny, codegen, matrix, tool};

/// In the order they run: the quick ones first.
pub(super) const RUST_STEPS: &[Step] = &[
    Step { name: "format", when: When::Usually, run: format },
    Step { name: "layers", when: When::Usually, run: layers::run },
    Step { name: "hidden-items", when: When::Usually, run: hidden_items::run },
    Step { name: "codegen", when: When::Usually, run: codegen },
    Step { name: "deny", when: When::Usually, run: deny },
    Step { name: "advisories", when: When::Named, run: advisories },
    Step { name: "clippy", when: When::Usually, run: clippy },
    Step { name: "rustdoc", when: When::Usually, run: rustdoc },
    Step { name: "examples", when: When::Usually, run: examples },
    Step { name: "tests", when: When::Usually, run: tests },
    Step { name: "doc-tests", when: When::Usually, run: doc_tests },
    Step { name: "stats-off", when: When::Usually, run: stats_off },
    Step { name: "matrix", when: When::Full, run: |cx| matrix::check(cx.workspace) },
    Step { name: "release/packages", when: When::Full, run: crates::from_packages },
    Step { name: "release/git", when: When::Full, run: crates::from_git },
    Step { name: "real-input/wasm", when: When::Full, run: real_input::wasm },
    Step { name: "real-input/wasm-release", when: When::Named, run: real_input::wasm_release },
    Step { name: "real-input/clif", when: When::GivenRuntests, run: real_input::clif },
];

/// These run beside the others, so they build nothing in the others' target folders.
pub(super) const PYTHON_STEPS: &[Step] = &[
    Step { name: "python/format", when: When::Usually, run: python::format },
    Step { name: "python/lint", when: When::Usually, run: python::lint },
    Step { name: "python/types", when: When::Usually, run: python::types },
    Step { name: "pytest/numba-0.68", when: When::Usually, run: python::newest_numba },
    Step { name: "pytest/numba-0.61", when: When::Usually, run: |cx| older_numba(cx, &NUMBA_0_61) },
    Step { name: "pytest/numba-0.62", when: When::Named, run: |cx| older_numba(cx, &NUMBA_0_62) },
    Step { name: "pytest/numba-0.63", when: When::Named, run: |cx| older_numba(cx, &NUMBA_0_63) },
    Step { name: "pytest/numba-0.64", when: When::Named, run: |cx| older_numba(cx, &NUMBA_0_64) },
    Step { name: "pytest/numba-0.65", when: When::Named, run: |cx| older_numba(cx, &NUMBA_0_65) },
    Step { name: "pytest/numba-0.66", when: When::Named, run: |cx| older_numba(cx, &NUMBA_0_66) },
    Step { name: "pytest/numba-0.67", when: When::Named, run: |cx| older_numba(cx, &NUMBA_0_67) },
    Step { name: "pytest/numba-newest", when: When::Usually, run: python::numba_on_newest_python },
    Step { name: "pytest/cython-3", when: When::Usually, run: python::cython_3 },
    Step { name: "pytest/cython-0.29", when: When::Usually, run: python::cython_0_29 },
    Step { name: "pytest/free-threaded", when: When::Usually, run: python::free_threaded },
    Step { name: "pytest/memprof", when: When::Usually, run: python::memprof },
    Step { name: "pytest/memprof-newest", when: When::Usually, run: python::memprof_newest },
    Step { name: "pytest/spark", when: When::Usually, run: python::spark },
    Step { name: "numba-suite/0.68", when: When::Full, run: |cx| numba_suite(cx, &NUMBA_0_68) },
    Step { name: "numba-suite/0.67", when: When::Full, run: |cx| numba_suite(cx, &NUMBA_0_67) },
    Step { name: "spark-suite", when: When::Full, run: python::spark_suite },
    Step { name: "release/wheel", when: When::Full, run: wheel::from_checkout },
    Step { name: "release/wheel-sdist", when: When::Full, run: wheel::from_sdist },
    Step { name: "release/wheel-git", when: When::Full, run: wheel::from_git },
];

pub(super) struct Step {
    /// `step`, or `suite/step`.
    pub(super) name: &'static str,
    pub(super) when: When,
    /// A [`tool::Unavailable`] error means "not run", and any other "failed".
    pub(super) run: fn(&Context<'_>) -> Result<()>,
}

/// When a step runs without being named.
pub(super) enum When {
    /// Unless other steps are named.
    Usually,
    /// With `--full`.
    Full,
    /// With `--full` and `--runtests`, whose files no registry has.
    GivenRuntests,
    /// Never.
    Named,
}

impl Step {
    pub(super) fn suite(&self) -> &'static str {
        self.name.split_once('/').map_or(self.name, |(suite, _)| suite)
    }
}

/// Every name that the command line may give.
pub(super) fn names() -> BTreeSet<&'static str> {
    RUST_STEPS.iter().chain(PYTHON_STEPS).flat_map(|step| [step.suite(), step.name]).collect()
}

fn format(cx: &Context<'_>) -> Result<()> {
    let sh = &cx.workspace.sh;
    tool::require(cmd!(sh, "cargo fmt"), "run `rustup component add rustfmt`")?;
    Ok(cmd!(sh, "cargo fmt --all --check").run()?)
}

fn codegen(cx: &Context<'_>) -> Result<()> {
    tool::require(cmd!(cx.workspace.sh, "rustfmt"), "run `rustup component add rustfmt`")?;
    codegen::run(cx.workspace, &codegen::Options { check: true })
}

/// The other steps turn every feature on, and so never see this build.
fn stats_off(cx: &Context<'_>) -> Result<()> {
    let test = cx.workspace.cargo("test");
    Ok(test.args(["--package", "jitkit-stats", "--no-default-features"]).run()?)
}

fn deny(cx: &Context<'_>) -> Result<()> {
    deny_check(cx, &["licenses", "bans", "sources"])
}

/// Apart from [`deny`], since it needs the network and its verdict changes while the code does not.
fn advisories(cx: &Context<'_>) -> Result<()> {
    deny_check(cx, &["advisories"])
}

fn deny_check(cx: &Context<'_>, checks: &[&str]) -> Result<()> {
    let program = cargo_deny::provision(cx.workspace)?;
    Ok(cmd!(cx.workspace.sh, "{program} --locked --workspace check {checks...}").run()?)
}

fn clippy(cx: &Context<'_>) -> Result<()> {
    tool::require(cmd!(cx.workspace.sh, "cargo clippy"), "run `rustup component add clippy`")?;
    Ok(cx.cargo("clippy").args(["--all-targets", "--keep-going", "--", "-D", "warnings"]).run()?)
}

fn rustdoc(cx: &Context<'_>) -> Result<()> {
    // `--examples` also turns on the dev-dependencies' features, so what clippy checked is reused.
    let doc = cx.cargo("doc").args(["--no-deps", "--lib", "--examples", "--keep-going"]);
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

pub(super) fn examples(cx: &Context<'_>) -> Result<()> {
    Ok(cx.cargo("build").arg("--examples").run()?)
}

fn tests(cx: &Context<'_>) -> Result<()> {
    // `--tests` takes every target with `test = true`, examples included, and runs no benchmark.
    Ok(cx.with_servers(cx.cargo("test"))?.args(["--tests", "--no-fail-fast"]).run()?)
}

fn doc_tests(cx: &Context<'_>) -> Result<()> {
    Ok(cx.cargo("test").args(["--doc", "--no-fail-fast"]).run()?)
}
