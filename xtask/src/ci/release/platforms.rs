//! The wheels for Linux and for Windows: built into `target/dist`, and used where there is no Rust.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use xshell::Cmd;

use crate::ci::context::Context;
use crate::matrix::platform::{Platform, Toolchain, Way};
use crate::matrix::runner::Runner;
use crate::matrix::{sysroot, wine};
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
    ensure!(is_reachable, tool::Unavailable(format!("this machine cannot run {column}")));
    let version = format!("3.{}", python.minor);

    let tools = Environment::of(workspace, &python, "cross")?;
    let mut build = tools.program("maturin").args(["build", "--locked", "--release", "--strip"]);
    build =
        build.args(["--target", &platform.triple, "--interpreter", &format!("python{version}")]);
    if platform.is_windows() {
        tool::require(workspace.sh.cmd(wine::GCC), "install gcc-mingw-w64-x86-64-win32")?;
    } else {
        // zig links against an old glibc, whatever this machine has.
        build = build.args(["--zig", "--compatibility=manylinux_2_28"]);
        build = build.env("CARGO_ZIGBUILD_PYTHON_PATH", tools.path("python"));
    }
    if let Some(sysroot) = sysroot::provision(workspace, &toolchain, &platform)? {
        build = build.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", sysroot.display()));
    }
    let build = build.env("CARGO_TARGET_DIR", workspace.wheel_target());
    let wheel = wheel::product(workspace, build, &workspace.target.join("dist").join(column))?;

    let (runner, scratch) = (Runner::new(workspace, &platform)?, tempfile::tempdir()?);
    let (program, packages) = python_of(cx, &platform, &version, scratch.path())?;
    install(uv(workspace)?, &platform, &version, &packages).arg(wheel).run()?;
    for start in ["cold", "warm"] {
        let mut check = runner.command(&program);
        check.args([CHECK, start]).env("JITKIT_CACHE_DIR", scratch.path().join("cache"));
        // Rust must be out of reach.
        let folders = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&folders).filter(|it| !it.join("rustc").exists());
        check.env("PATH", env::join_paths(folders)?).env("JITKIT_NUMBA", "all");
        // Through pipes, since Python under Wine takes no other kind of stream.
        let output = check.stdin(Stdio::piped()).output()?;
        eprint!("{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
        ensure!(output.status.success(), "the {start} run of {CHECK} failed");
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
    let prefix = scratch.join("python");
    let install = |packages: &str| {
        let arguments = format!("--no-pyc python={version} {packages}");
        conda_forge::install(&cx.workspace.sh, &arguments, &prefix)
    };
    if platform.is_windows() {
        install("--platform=win-64")?;
        return Ok((prefix.join("python.exe"), prefix.join("Lib/site-packages")));
    }
    let _glibc = cx.workspace.sh.push_env("CONDA_OVERRIDE_GLIBC", "2.28");
    let arch = if platform.arch() == "aarch64" { "aarch64" } else { "64" };
    // Numba's wheels take the C++ library from the system.
    install(&format!("libstdcxx --platform=linux-{arch}"))?;
    Ok((prefix.join("bin/python"), prefix.join(format!("lib/python{version}/site-packages"))))
}

/// Installs Numba, and what the caller adds, from wheels alone.
fn install<'a>(uv: Cmd<'a>, platform: &Platform, version: &str, packages: &Path) -> Cmd<'a> {
    let system = if platform.is_windows() { "pc-windows-msvc" } else { "manylinux_2_28" };
    uv.args(["pip", "install", "--only-binary=:all:", "--python-version", version])
        .arg(format!("--python-platform={}-{system}", platform.arch()))
        .args(["--requirement", &lock_file("numba"), "--target"])
        .arg(packages)
}
