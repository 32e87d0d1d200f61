"""Runs Python in a folder of the test's own."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(tmp_path):
    if sys.platform != "linux":
        pytest.skip("sampling needs Linux")

    def run(*arguments, **files):
        for name, text in files.items():
            path = tmp_path / (name.replace("_IN_", os.sep) + ".py")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run
