"""Runs programs in new processes, with the plug-in and a temporary folder of the test's own."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


class Programs:
    def __init__(self, folder):
        self.folder, self.temporary = folder, folder / "tmp"
        self.temporary.mkdir()
        self.started = []

    def start(self, code, *, prefix=(), **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TRITON_")}
        ours = {
            "TRITON_CACHE_MANAGER": "jitkit.triton:CacheManager",
            "TRITON_HOME": str(self.folder),
            "TRITON_DEFAULT_FP_FUSION": "1",  # Unset, it causes a warning.
            "TMPDIR": str(self.temporary),
            "PYTHONPATH": str(Path(__file__).parent),
        }
        program = f"import os, sys\nfrom kernels import build, hits\n{textwrap.dedent(code)}"
        process = subprocess.Popen(
            [*prefix, sys.executable, "-u", "-c", program],
            env={k: str(v) for k, v in (inherited | ours | variables).items() if v is not None},
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def finish(self, process):
        """The program's output. Its standard error is left in `stderr`."""
        stdout, self.stderr = process.communicate(timeout=120)
        assert process.returncode == 0, self.stderr
        return stdout.strip()

    def run(self, code, **arguments):
        return self.finish(self.start(code, **arguments))

    def entries(self):
        """The cache's files that hold a kernel."""
        files = (it for it in Path(os.environ["JITKIT_CACHE_DIR"]).rglob("*") if it.is_file())
        return [
            it
            for it in files
            if b"double.json" in it.read_bytes() and b"\x7fELF" in it.read_bytes()
        ]


@pytest.fixture
def programs(tmp_path):
    if importlib.util.find_spec("triton") is None:
        pytest.skip("Triton is not installed")
    programs = Programs(tmp_path)
    yield programs
    for process in programs.started:
        with process:
            process.kill()
