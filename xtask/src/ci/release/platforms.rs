//! The manylinux wheels: built into `target/dist`, and used where there is no Rust.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Cmd;

use crate::ci::context::Context;
use crate::matrix::platform::{Platform, Toolchain, Way};
use crate::matrix::runner::Runner;
use crate::matrix::sysroot;
use crate::python::uv::{lock_file, uv};
use crate::python::{Environment, wheel};
use crate::{conda_forge, tool};

const CHECK: &str = "tests/hosts/wheel_check.py";

/// `column` is the platform's name in the matrix.
pub(in crate::ci) fn build_and_use(cx: &Context<'_>, column: &str) -> Result<()> {
    let (workspace, python) = (cx.workspace, cx.interpreter()?);
    let toolchain = Toolchain::find(&workspace.sh)?;
    let platform = Platform::all(&toolchain.host).into_iter().find(|it| it.name == column);
    let platform = platform.expect("the steps name only columns of the matrix");
    let is_reachable = platform.way != Way::Check;
    anyhow::ensure!(is_reachable, tool::Unavailable(format!("this machine cannot run {column}")));
    let runner = Runner::new(workspace, &platform)?;
    let version = format!("3.{}", python.minor);

    let tools = Environment::of(workspace, &python, "cross")?;
    let mut build = tools.program("maturin").args(["build", "--locked", "--release", "--strip"]);
    build =
        build.args(["--target", &platform.triple, "--interpreter", &format!("python{version}")]);
    // zig links against an old glibc, whatever this machine has.
    build = build.args(["--zig", "--compatibility=manylinux_2_28"]);
    build = build.env("CARGO_ZIGBUILD_PYTHON_PATH", tools.path("python"));
    if let Some(sysroot) = sysroot::provision(workspace, &toolchain, &platform)? {
        build = build.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", sysroot.display()));
    }
    let build = build.env("CARGO_TARGET_DIR", workspace.wheel_target());
    let wheel = wheel::product(workspace, build, &workspace.target.join("dist").join(column))?;

    let scratch = tempfile::tempdir()?;
    let (program, packages) = python_of(cx, &platform, &version, scratch.path())?;
    install(uv(workspace)?, &platform, &version, &packages).arg(wheel).run()?;
    for start in ["cold", "warm"] {
        let mut check = runner.command(&program);
        check.args([CHECK, start]).env("JITKIT_CACHE_DIR", scratch.path().join("cache"));
        // Rust must be out of reach.
        let folders = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&folders).filter(|it| !it.join("rustc").exists());
        check.env("PATH", env::join_paths(folders)?).env("JITKIT_NUMBA", "all");
        anyhow::ensure!(check.status()?.success(), "the {start} run of {CHECK} failed");
    }
    Ok(())
}

/// A new Python of the platform's own, from conda-forge, and its folder for packages.
fn python_of(
    cx: &Context<'_>,
    platform: &Platform,
    version: &str,
    scratch: &Path,
) -> Result<(PathBuf, PathBuf)> {
    let name = if platform.arch() == "aarch64" { "linux-aarch64" } else { "linux-64" };
    let prefix = scratch.join("python");
    let _glibc = cx.workspace.sh.push_env("CONDA_OVERRIDE_GLIBC", "2.28");
    // Numba's wheels take the C++ library from the system.

    let arguments = format!("--platform={name} --no-pyc python={version} libstdcxx");
    conda_forge::install(&cx.workspace.sh, &arguments, &prefix)?;
    Ok((prefix.join("bin/python"), prefix.join(format!("lib/python{version}/site-packages"))))
}

/// Installs Numba, and what the caller adds, from wheels alone.
fn install<'a>(uv: Cmd<'a>, platform: &Platform, version: &str, packages: &Path) -> Cmd<'a> {
    uv.args(["pip", "install", "--only-binary=:all:", "--python-version", version])
        .arg(format!("--python-platform={}-manylinux_2_28", platform.arch()))
        .args(["--requirement", &lock_file("numba"), "--target"])
        .arg(packages)
}
