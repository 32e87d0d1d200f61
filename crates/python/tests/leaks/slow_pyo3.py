"""A PyO3 extension with planted leaks. It builds PyO3, so it runs only when it is named."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from .suite import HERE

WORKSPACE = HERE.parents[3]
MANIFEST = """
[package]
name = "rusty"
edition = "2024"
[lib]
path = "lib.rs"
crate-type = ["cdylib"]
[dependencies]
pyo3 = "={version}"
[workspace]
"""
SOURCE = """
#[pyo3::pymodule]
mod rusty {
    use pyo3::prelude::*;

    #[pyclass]
    struct Wrapper(#[allow(dead_code)] Py<PyAny>);

    #[pyfunction]
    fn wrap(object: Py<PyAny>) -> Wrapper { Wrapper(object) }

    #[pyfunction]
    fn forget(object: Py<PyAny>) { std::mem::forget(object) }
}
"""
TESTS = """
import rusty
SHARED = ["lives on"]
def test_new(): rusty.forget(rusty.wrap(SHARED))
def test_old(): rusty.forget(SHARED)
def test_fine(): rusty.wrap(SHARED)
"""


def test_pyo3_code_is_checked_as_it_is(suite):
    if not shutil.which("cargo") or sys.platform != "linux":
        pytest.skip("it needs cargo, on Linux")
    packages = tomllib.loads((WORKSPACE / "Cargo.lock").read_text())["package"]
    (version,) = (it["version"] for it in packages if it["name"] == "pyo3")
    (suite.folder / "Cargo.toml").write_text(MANIFEST.format(version=version))
    (suite.folder / "lib.rs").write_text(SOURCE)
    shutil.copy(WORKSPACE / "Cargo.lock", suite.folder)
    variables = {"PYO3_PYTHON": sys.executable, "PYO3_BUILD_EXTENSION_MODULE": "1"}
    command = ["cargo", "build", "--quiet", "--target-dir=target"]
    subprocess.run(command, cwd=suite.folder, env=os.environ | variables, check=True)
    shutil.copy(suite.folder / "target/debug/librusty.so", suite.folder / "rusty.so")

    failed = suite.run(TESTS).failed
    assert list(failed) == ["test_new", "test_old"]
    assert "Wrapper: 1 new object left behind by each run" in failed["test_new"]
    assert failed["test_new"].endswith("test_it.py:4"), failed["test_new"]
    assert failed["test_old"].startswith("list: 1 more reference after each run")
