//! The steps of `ci`. To add one, write a function and give it a row in a table.

use std::collections::BTreeSet;

use anyhow::Result;
use xshell::cmd;

use self::When::{Full, GivenRuntests, Named, Usually};
use super::context::Context;
use super::python::Python::{FreeThreaded, Newest, UpTo312, Usual};
use super::python::{host_suite, pytest, tool};
use super::release::platforms::build_and_use;
use super::release::{crates, wheel};
use super::{cython_suite, hidden_items, layers, real_input};
use crate::tool::require;
use crate::{codegen, conda_forge, matrix};

/// In the order they run: the quick ones first.
pub(super) const RUST_STEPS: &[Step] = &[
    step("format", Usually, format),
    step("layers", Usually, layers::run),
    step("hidden-items", Usually, hidden_items::run),
    step("codegen", Usually, codegen),
    step("deny", Usually, |cx| deny(cx, &["licenses", "bans", "sources"])),
    // It needs the network, and its verdict changes while the code does not.
    step("advisories", Named, |cx| deny(cx, &["advisories"])),
    step("clippy", Usually, clippy),
    step("rustdoc", Usually, rustdoc),
    step("examples", Usually, |cx| Ok(cx.cargo("build").arg("--examples").run()?)),
    // `--tests` takes every target with `test = true`, examples included, and runs no benchmark.
    step("tests", Usually, |cx| test(cx, &["--tests"])),
    step("doc-tests", Usually, |cx| test(cx, &["--doc"])),
    step("stats-off", Usually, stats_off),
    step("llvm/versions", Full, |cx| {
        test(cx, &["--test=example", "--test=c", "--", "--ignored", "--skip=real_programs"])
    }),
    step("llvm/real-programs", Full, |cx| {
        test(cx, &["--test=example", "--", "--ignored", "real_programs"])
    }),
    step("workflows", Full, workflows),
    step("matrix", Full, |cx| matrix::check(cx.workspace)),
    step("release/packages", Full, crates::from_packages),
    step("release/git", Full, crates::from_git),
    step("real-input/wasm", Full, real_input::wasm),
    step("real-input/wasm-release", Named, real_input::wasm_release),
    step("real-input/clif", GivenRuntests, real_input::clif),
];

/// These run beside the others, so they build nothing in the others' target folders. Those of one
/// Python stand together, since another Python means building PyO3 again. Numba's come late, since
/// they alone keep two cores busy once the Rust steps have ended.
pub(super) const PYTHON_STEPS: &[Step] = &[
    step("python/format", Usually, |cx| tool(cx, "ruff format --check")),
    step("python/lint", Usually, |cx| tool(cx, "ruff check --output-format=concise")),
    step("python/types", Usually, |cx| tool(cx, "mypy")),
    step("pytest/free-threaded", Usually, |cx| pytest(cx, FreeThreaded, "cython-3", WITHOUT_GIL)),
    step("pytest/memprof-newest", Usually, |cx| pytest(cx, Newest, "memprof", "memory")),
    step("pytest/instruments-newest", Full, |cx| pytest(cx, Newest, "cython-3", BY_INTERNALS)),
    step("pytest/numba-newest", Usually, |cx| pytest(cx, Newest, "numba-0.68", BY_PYTHON)),
    step("pytest/cython-3", Usually, |cx| pytest(cx, Usual, "cython-3", "cython_host")),
    step("pytest/cython-0.29", Usually, |cx| pytest(cx, UpTo312, "cython-0.29", "cython_host")),
    step("pytest/instruments", Usually, |cx| pytest(cx, Usual, "cython-3", "leaks specialization")),
    step("pytest/leaks-slow", Named, |cx| pytest(cx, Usual, "leaks", SLOW_LEAKS)),
    step("pytest/memprof", Usually, |cx| pytest(cx, Usual, "memprof", "memory")),
    step("pytest/spark", Usually, |cx| pytest(cx, Usual, "spark", NEWEST_SPARK)),
    step("pytest/spark-4.1", Named, |cx| pytest(cx, Usual, "spark-4.1", BY_SPARK)),
    step("pytest/spark-4.0", Named, |cx| pytest(cx, Usual, "spark-4.0", BY_SPARK)),
    step("pytest/spark-3.5", Named, |cx| pytest(cx, UpTo312, "spark-3.5", BY_SPARK)),
    step("pytest/triton", Full, |cx| pytest(cx, Usual, "triton", "triton_host")),
    step("pytest/numba-0.61", Usually, |cx| pytest(cx, Usual, "numba-0.61", BY_NUMBA)),
    step("pytest/numba-0.62", Named, |cx| pytest(cx, Usual, "numba-0.62", BY_NUMBA)),
    step("pytest/numba-0.63", Named, |cx| pytest(cx, Usual, "numba-0.63", BY_NUMBA)),
    step("pytest/numba-0.64", Named, |cx| pytest(cx, Usual, "numba-0.64", BY_NUMBA)),
    step("pytest/numba-0.65", Named, |cx| pytest(cx, Usual, "numba-0.65", BY_NUMBA)),
    step("pytest/numba-0.66", Named, |cx| pytest(cx, Usual, "numba-0.66", BY_NUMBA)),
    step("pytest/numba-0.67", Named, |cx| pytest(cx, Usual, "numba-0.67", BY_NUMBA)),
    step("pytest/numba-0.68", Usually, |cx| pytest(cx, Usual, "numba-0.68", ALL_OTHERS)),
    step("numba-suite/0.68", Full, |cx| host_suite(cx, "numba-0.68", "numba_suite.py")),
    step("numba-suite/0.67", Full, |cx| host_suite(cx, "numba-0.67", "numba_suite.py")),
    step("spark-suite", Full, |cx| host_suite(cx, "spark", "spark_suite.py")),
    step("cython-suite", Named, cython_suite::run),
    step("package-suite/numba", Named, |cx| package_suite(cx, "numba")),
    step("package-suite/quantecon", Named, |cx| package_suite(cx, "quantecon")),
    step("package-suite/numbagg", Named, |cx| package_suite(cx, "numbagg")),
    step("release/wheel", Full, wheel::from_checkout),
    step("release/wheel-sdist", Full, wheel::from_sdist),
    step("release/wheel-git", Full, wheel::from_git),
    step("release/linux-x64", Full, |cx| build_and_use(cx, "linux-x64")),
    step("release/linux-arm64", Full, |cx| build_and_use(cx, "linux-arm64")),
    step("windows-wheel", Full, |cx| build_and_use(cx, "windows-gnu")),
];

/// Every test that has no step of its own.
const ALL_OTHERS: &str = ". -n2 --ignore=cython_host --ignore=memory --ignore=spark_host --ignore=triton_host \
    --ignore=leaks --ignore=specialization";
/// The tests that the version of Numba, Python or Spark affects most. All would take too long.
const BY_NUMBA: &str = "-n2 numba_plugin/test_addresses.py numba_plugin/test_extensions.py \
    numba_plugin/test_parts.py numba_plugin/test_sameness.py";
const BY_PYTHON: &str = "-n2 numba_plugin/test_bytecode.py numba_plugin/test_extensions.py";
const BY_INTERNALS: &str = "leaks/test_findings.py specialization/test_samples.py";
/// The others cover all that this one does.
const NEWEST_SPARK: &str = "spark_host --ignore=spark_host/test_every_version.py";
const BY_SPARK: &str = "spark_host/test_every_version.py";
const WITHOUT_GIL: &str = "cython_host memory/test_lines.py specialization/test_samples.py";
const SLOW_LEAKS: &str = "leaks/slow_pyo3.py leaks/slow_packages.py";

const fn step(name: &'static str, when: When, run: fn(&Context<'_>) -> Result<()>) -> Step {
    Step { name, when, run }
}

pub(super) struct Step {
    /// `step`, or `suite/step`.
    pub(super) name: &'static str,
    pub(super) when: When,
    /// A [`Unavailable`](crate::tool::Unavailable) error means "not run", and any other "failed".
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

fn package_suite(cx: &Context<'_>, package: &str) -> Result<()> {
    host_suite(cx, "numba-packages", &format!("package_suites.py {package}"))
}

fn format(cx: &Context<'_>) -> Result<()> {
    let sh = &cx.workspace.sh;
    require(cmd!(sh, "cargo fmt"), "run `rustup component add rustfmt`")?;
    Ok(cmd!(sh, "cargo fmt --all --check").run()?)
}

fn codegen(cx: &Context<'_>) -> Result<()> {
    require(cmd!(cx.workspace.sh, "rustfmt"), "run `rustup component add rustfmt`")?;
    codegen::run(cx.workspace, &codegen::Options { check: true })
}

/// The other steps turn every feature on, and so never see this build.
fn stats_off(cx: &Context<'_>) -> Result<()> {
    let test = cx.workspace.cargo("test");
    Ok(test.args(["--package", "jitkit-stats", "--no-default-features"]).run()?)
}

fn deny(cx: &Context<'_>, checks: &[&str]) -> Result<()> {
    let program = conda_forge::program(cx.workspace, "cargo-deny", "cargo-deny=0.19.0")?;
    Ok(cmd!(cx.workspace.sh, "{program} --locked --workspace check {checks...}").run()?)
}

fn workflows(cx: &Context<'_>) -> Result<()> {
    let (sh, actionlint) =
        (&cx.workspace.sh, conda_forge::program(cx.workspace, "actionlint", "actionlint")?);
    Ok(sh.cmd(actionlint).args(sh.read_dir(".github/workflows")?).run()?)
}

fn clippy(cx: &Context<'_>) -> Result<()> {
    require(cmd!(cx.workspace.sh, "cargo clippy"), "run `rustup component add clippy`")?;
    Ok(cx.cargo("clippy").args(["--all-targets", "--keep-going", "--", "-D", "warnings"]).run()?)
}

fn rustdoc(cx: &Context<'_>) -> Result<()> {
    // `--examples` also turns on the dev-dependencies' features, so what clippy checked is reused.
    let doc = cx.cargo("doc").args(["--no-deps", "--lib", "--examples", "--keep-going"]);
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn test(cx: &Context<'_>, selection: &[&str]) -> Result<()> {
    Ok(cx.for_tests(cx.cargo("test"))?.arg("--no-fail-fast").args(selection).run()?)
}
