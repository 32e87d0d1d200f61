"""The extension with planted leaks, and a way to run suites that use it."""

import subprocess
import sysconfig

import pytest

from .suite import CC, HERE, INCLUDE, Suite


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """The folder that holds the built extension."""
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        pytest.skip("the leak check needs a Python with a GIL")
    if not (INCLUDE / "Python.h").exists():
        pytest.skip("this Python has no headers: install python3-dev")
    folder = tmp_path_factory.mktemp("planted")
    subprocess.run([*CC, HERE / "planted.c", "-o", folder / "planted.so"], check=True)
    return folder


@pytest.fixture
def suite(planted, tmp_path):
    return Suite(tmp_path, planted)
