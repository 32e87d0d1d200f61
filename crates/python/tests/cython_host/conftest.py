"""The compiled modules. Each is built once, when a test first asks for it."""

import shutil
import subprocess

import pytest

from .extension import CC, INCLUDE, Extension


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    pytest.importorskip("Cython")
    if not shutil.which(CC[0]):
        pytest.skip("there is no C compiler")
    if not (INCLUDE / "Python.h").exists():
        pytest.skip("this Python has no headers: install python3-dev")
    return lambda name, **flags: Extension.build(name, tmp_path_factory.mktemp(name), **flags)


@pytest.fixture(scope="session")
def faults(build):
    return build("faults")


@pytest.fixture(scope="session")
def parallel(build, tmp_path_factory):
    probe = [*CC, "-fopenmp", "-xc", "-", "-o", tmp_path_factory.mktemp("openmp") / "probe"]
    if subprocess.run(probe, input=b"#include <omp.h>\n", capture_output=True).returncode:
        pytest.skip("the C compiler has no OpenMP")
    return build("parallel", cc=("-fopenmp",))
